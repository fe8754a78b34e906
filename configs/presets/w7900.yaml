description: AMD Radeon PRO W7900
source: >-
  GPUOpen's device_info, and rocjitsu's config for this GPU.
vm:
  gpu:
    device:
      gfx_target_version: gfx1100
      device_id: 0x7448
      pci_revision_id: 0x00
      simd_count: 192
      num_xcc: 1
      num_shader_engines: 6
      num_shader_arrays_per_engine: 2
      num_cu_per_sh: 8
      local_mem_size: 46064 MiB
      mem_width: 384
      mem_clk_max: 1124
      max_engine_clk_fcompute: 1760
      memory_ecc: true
      power_cap_default_w: 241
