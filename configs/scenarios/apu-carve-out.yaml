description: A Strix Halo with a 512 MiB carve-out and 110 GiB of GTT
source: ROCm/rocm-systems issue 8475, where 110 GiB was budgeted as 0.5
gpus:
  - {extends: strix-halo, carve_out_size: 512 MiB, gtt_size: 110 GiB, local_mem_size: 110 GiB}
