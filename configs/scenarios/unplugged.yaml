description: Two RX 6900 XT, of which one was removed, after which /dev/kfd gives EINVAL
source: ROCm/legacy-rocm-build issue 4469, where the other card became unusable
extends: rx6900xt
gpus:
  - {}
  - {unplugged: true}
files:
  - {path: /dev/kfd, open_error: EINVAL}
