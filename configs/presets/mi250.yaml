description: AMD Instinct MI250, whose two dies are two GPUs
source: >-
  ROCm's GPU specifications, with the rest as on MI250X.
extends: mi250x
vm:
  gpu:
    device:
      marketing_name: AMD Instinct MI250
      simd_count: 416
