description: AMD Radeon RX 6900 XT
fidelity: capture
source: >-
  A DRM snapshot in LACT's test snapshots. CU layout is from GPUOpen's device_info, and caches
  from the driver's table.
vm:
  gpu:
    device:
      gfx_target_version: gfx1030
      device_id: 0x73bf
      pci_revision_id: 0xc0
      simd_count: 160
      num_xcc: 1
      num_shader_engines: 4
      num_shader_arrays_per_engine: 2
      num_cu_per_sh: 10
      local_mem_size: 16368 MiB
      mem_width: 256
      mem_clk_max: 1000
      max_engine_clk_fcompute: 2660
      subsystem_vendor_id: 0x1da2
      subsystem_device_id: 0x440e
      vbios_version: 113-D4121EXT-CO1
      mclk_levels: [96, 456, 673, 1000]
      socclk_levels: [480, 800, 1200]
      fclk_levels: [500, 1302, 1941]
      power_cap_default_w: 289
      fan_max_rpm: 3400
      temp_memory_crit_c: 100
