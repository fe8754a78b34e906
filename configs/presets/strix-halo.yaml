description: AMD Ryzen AI Max+ 395 with Radeon 8060S
fidelity: capture
source: >-
  rocminfo output in danbev/learning-ai. The memory bus is from the advertised specification.
vm:
  gpu:
    device:
      gfx_target_version: gfx1151
      device_id: 0x1586
      pci_revision_id: 0xc1
      simd_count: 80
      num_xcc: 1
      num_shader_engines: 2
      num_shader_arrays_per_engine: 2
      num_cu_per_sh: 10
      # It has 384. Drivers from 6.12.64 on size the wave save area for that, and so reject every
      # queue of the ROCm releases that count 256, as earlier drivers do.
      vgpr_size_kb: 256
      local_mem_size: 64 GiB
      mem_width: 256
      mem_clk_max: 1000
      max_engine_clk_fcompute: 2900
      pci_class: 0x038000
