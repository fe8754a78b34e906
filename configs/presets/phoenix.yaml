description: AMD Ryzen 7040 with Radeon 780M
fidelity: capture
source: >-
  A KFD tree and a DRM snapshot of one laptop in LACT's test snapshots.
vm:
  gpu:
    device:
      gfx_target_version: gfx1103
      device_id: 0x15bf
      pci_revision_id: 0xdd
      simd_count: 24
      num_xcc: 1
      num_shader_engines: 1
      num_shader_arrays_per_engine: 2
      num_cu_per_sh: 6
      local_mem_size: 31433977856
      mem_width: 128
      mem_clk_max: 800
      max_engine_clk_fcompute: 2700
      subsystem_vendor_id: 0x17aa
      subsystem_device_id: 0x50da
      carve_out_size: 4 GiB
      vbios_version: 113-PHXGENERIC-001
      sclk_levels: [800, 1100, 2700]
      fclk_levels: [400, 800, 1200, 1600]
