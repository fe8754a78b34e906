description: 8 MI300X in CPX, and a BMC display that takes one of the 64 DRM minors
source: ROCm/amdsmi issue 99, where 63 GPUs were found
extends: mi300x
vm: {gpu: {num_gpus: 8, device: {compute_partition: cpx}}}
other_devices:
  - {drm_card: 0}
driver: {drm_minor_limit: 64}
