description: AMD Radeon RX 7900 XTX
fidelity: capture
source: >-
  A KFD node in tinygrad's mock GPU, rocminfo output in ROCm issue 5725, and a DRM snapshot in
  LACT's test snapshots.
vm:
  gpu:
    device:
      gfx_target_version: gfx1100
      device_id: 0x744c
      pci_revision_id: 0xc8
      simd_count: 192
      num_xcc: 1
      num_shader_engines: 6
      num_shader_arrays_per_engine: 2
      num_cu_per_sh: 8
      local_mem_size: 24560 MiB
      mem_width: 384
      mem_clk_max: 1249
      max_engine_clk_fcompute: 2482
      subsystem_vendor_id: 0x1da2
      subsystem_device_id: 0xe471
      vbios_version: 113-D70401XT-N11
      mclk_levels: [96, 456, 772, 1249]
      socclk_levels: [500, 1500]
      power_cap_min_w: 261
      fan_max_rpm: 3200
