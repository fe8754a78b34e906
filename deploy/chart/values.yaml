# Build it from deploy/Containerfile and put it where your nodes can pull it.
image:
  repository: kfdsim
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent

# The nodes' runc. kind has it here; Debian has /usr/sbin/runc. A pool may give its own.
runtime: /usr/local/sbin/runc
# A directory on each node for kfdsim's files. It must allow execution.
stateDir: /var/lib/kfdsim

# One DaemonSet a pool. No node may be in two. A pool has either `machine`, a name that
# `kfdsim list` shows, or `config`, a config of its own. Without a nodeSelector it takes the nodes
# labelled kfdsim.dev/pool=NAME, so installing the chart changes no node by itself.
pools:
  - name: mi300x
    machine: mi300x
    options: [--gpus, "8"]
  # - name: mixed
  #   config:
  #     gpus: [{extends: rx7900xtx}, {extends: mi210, count: 2}]
  #   nodeSelector: {node.kubernetes.io/instance-type: m5.large}
  #   tolerations: [{operator: Exists}]

resources:
  requests: {cpu: 10m, memory: 64Mi}
