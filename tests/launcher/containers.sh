# shellcheck shell=bash
# Containers without images, for tests and benchmarks. Source it in a mount namespace of its own
# so that nothing here touches the host's /run, /dev or container storage.

mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /var/lib
[ ! -d /etc/cdi ] || mount -t tmpfs tmpfs /etc/cdi
KFDSIM_BUILD=$(dirname "$(dirname "$(command -v kfdsim)")")

# make_root DIR: a root that needs only the host's /usr.
make_root() {
  mkdir -p "$1"/{usr,etc,proc,sys,dev,tmp}
  chmod 1777 "$1/tmp"
  for name in bin sbin lib lib64; do ln -s "usr/$name" "$1/$name"; done
  cp /etc/{passwd,group,ld.so.cache} "$1/etc"
}
make_root /var/lib/root

# run_container OPTION... -- COMMAND...: has the build at /build. ROOT names another root.
run_container() {
  local options=()
  while [ "$1" != -- ]; do
    options+=("$1")
    shift
  done
  shift
  [ -n "${ROOT:-}" ] || options+=(-v /usr:/usr:ro -v "$KFDSIM_BUILD:/build:ro" -e PATH=/build/bin:/usr/bin:/usr/sbin)
  # crun refuses hybrid cgroups, and podman's default limits can exceed a virtual machine's.
  podman --storage-driver vfs --cgroup-manager cgroupfs --events-backend none \
    --runtime "${RUNTIME:-runc}" run --rm --network none --ulimit nofile=1024:1024 \
    --ulimit nproc=1024:1024 "${options[@]}" --rootfs "${ROOT:-/var/lib/root}" "$@"
}
