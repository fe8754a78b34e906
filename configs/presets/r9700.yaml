description: AMD Radeon AI PRO R9700
source: >-
  GPUOpen's device_info, and rocjitsu's config for this GPU.
vm:
  gpu:
    device:
      gfx_target_version: gfx1201
      device_id: 0x7551
      pci_revision_id: 0xc0
      simd_count: 128
      num_xcc: 1
      num_shader_engines: 4
      num_shader_arrays_per_engine: 2
      num_cu_per_sh: 8
      local_mem_size: 30576 MiB
      mem_width: 256
      mem_clk_max: 1258
      max_engine_clk_fcompute: 2350
      memory_ecc: true
      power_cap_default_w: 300
