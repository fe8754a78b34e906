description: AMD Radeon RX 7800 XT
fidelity: capture
source: >-
  A DRM snapshot in LACT's test snapshots. CU layout is from GPUOpen's device_info, and caches
  from the advertised specification.
vm:
  gpu:
    device:
      gfx_target_version: gfx1101
      device_id: 0x747e
      pci_revision_id: 0xc8
      simd_count: 120
      num_xcc: 1
      num_shader_engines: 3
      num_shader_arrays_per_engine: 2
      num_cu_per_sh: 10
      local_mem_size: 16368 MiB
      mem_width: 256
      mem_clk_max: 1218
      max_engine_clk_fcompute: 2254
      subsystem_vendor_id: 0x148c
      subsystem_device_id: 0x2427
      vbios_version: 113-EXT90249-100
      mclk_levels: [96, 456, 772, 1218]
      power_cap_min_w: 212
      power_cap_max_w: 280
