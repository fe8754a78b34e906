# shellcheck shell=bash disable=SC2016,SC2154
# Installs the chart into a real API server on loopback, then simulates the kubelet: it runs the
# DaemonSet's command in a container, and starts pods as a device plugin would have them started.
# container_test.cpp sources it after containers.sh.

# A network of its own, so that the ports are free and nothing else can be reached.
install_chart() {
  ip link set lo up
  openssl genrsa -out accounts.key 2048 2>/dev/null
  echo 'secret,admin,1,system:masters' >tokens.csv
  etcd --data-dir /run/etcd --unsafe-no-fsync >etcd.log 2>&1 &
  kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 \
    --advertise-address 192.0.2.1 --endpoint-reconciler-type none --cert-dir certs \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
    --service-account-issuer https://kfdsim.test --token-auth-file tokens.csv \
    --service-cluster-ip-range 10.0.0.0/24 --allow-privileged >apiserver.log 2>&1 &
  export HOME=$PWD KUBECONFIG=$PWD/kubeconfig
  {
    kubectl config set-cluster test --server https://127.0.0.1:6443 --insecure-skip-tls-verify
    kubectl config set-credentials admin --token secret
    kubectl config set-context test --cluster test --user admin
    kubectl config use-context test
  } >/dev/null
  wait_until 'kubectl get namespace default >/dev/null 2>&1 || ! sleep 0.5'
  helm install gpus "$SOURCE/deploy/chart" --values values.yaml >/dev/null
  kubectl get daemonset gpus-mixed -o json >daemonset.json
  kubectl get configmap gpus-mixed -o 'jsonpath={.data.machine\.json}' >config/machine.json
  echo "daemonsets: $(kubectl get daemonsets -o 'jsonpath={.items[*].metadata.name}')"
  helm template "$SOURCE/deploy/chart" --set 'pools[0].name=a,pools[0].machin=mi210' >/dev/null 2>&1 ||
    echo "a misspelt pool is refused"
  { jobs -p | xargs kill -9 && wait; } 2>/dev/null
}

mkdir config
cat >values.yaml <<'END'
runtime: /run/node/bin/runc
stateDir: /var/lib/kfdsim
pools:
  - {name: big, machine: mi300x, options: [--gpus, 8]}
  - name: mixed
    config: {gpus: [{extends: mi210}, {extends: mi100}]}
    nodeSelector: {size: small}
END
unshare --net bash -c "$(declare -f install_chart); install_chart"

# The node: a /dev and a runc of its own, with shared mounts as Kubernetes requires.
mkdir -p /run/node/bin /run/node/dev /var/lib/kfdsim
cp "$(command -v runc)" /run/node/bin/runc
mount -t tmpfs tmpfs /run/node/dev
cp -a /dev/{null,zero,full,random,urandom,tty,fuse,fd} /run/node/dev
mkdir /run/node/dev/{pts,shm}
mount --move /run/node/dev /dev
mount --make-shared /run
mount -t tmpfs --make-shared tmpfs /var/lib/kfdsim
print_node_state() {
  ls /dev /var/lib/kfdsim/state
  cmp /run/node/bin/runc "$(command -v runc)"
  grep -c 'kfdsim \|/runc ' /proc/mounts
}
mkdir /var/lib/kfdsim/state
print_node_state >before

start_daemonset() {
  local command volumes
  mapfile -t command < <(jq -r --arg node "$1" \
    '.spec.template.spec.containers[0].command[] | sub("\\$\\(NODE_NAME\\)"; $node)' daemonset.json)
  mapfile -t volumes < <(jq -r --arg config "$PWD/config" '.spec.template.spec |
    (.volumes | map({(.name): (.hostPath.path // $config)}) | add) as $sources |
    .containers[0].volumeMounts[] |
    "--volume=\($sources[.name]):\(.mountPath):\(if .mountPropagation then "rshared" else "rw" end)"' daemonset.json)
  run_container --privileged --name daemon "${volumes[@]}" -- "${command[@]}" >daemon.log 2>&1 &
  wait_until 'grep -qs . daemon.log'
  grep -v "$1 has 2 GPUs" daemon.log
}
stop_daemonset() {
  # shellcheck disable=SC2046
  kill "-$1" $(grep -l '^kfdsim$' /proc/[0-9]*/comm | cut -d/ -f3)
  wait
  rm daemon.log
}
run_pod() { RUNTIME=/run/node/bin/runc run_container "$@"; }
list_unique_ids() { run_pod -v /sys:/sys -- sh -c 'cat /sys/class/drm/card*/device/unique_id'; }

start_daemonset node-a
# What AMD's plugin reads through its hostPath mount of /sys, and what the runtime then looks for.
echo "the plugin finds: $(run_pod -v /sys:/sys -- sh -c \
  'ls -d /sys/module/amdgpu/drivers/pci:amdgpu/*:*/drm/card* | wc -l') cards, $(find /dev/kfd -type c)"
echo "a pod with one GPU finds: $(run_pod --device /dev/kfd --device /dev/dri/card0 \
  --device /dev/dri/renderD128 -- sh -c "$count_script" | xargs)"
echo "a pod without finds: $(run_pod -- sh -c 'ls /sys/class | grep -c kfd')"
list_unique_ids >ids
# The next instance must recover from the state that a killed one leaves.
stop_daemonset KILL
start_daemonset node-b
list_unique_ids >>ids
[ "$(sort -u ids | wc -l)" = 4 ] && echo "the two nodes' ids differ"
stop_daemonset TERM
print_node_state | diff before - && echo "the node is as it was"
