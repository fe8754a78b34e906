description: AMD Instinct MI355X
source: >-
  The advertised specification and libdrm's amdgpu.ids, with the rest as on MI350X.
vm:
  gpu:
    device:
      gfx_target_version: gfx950
      device_id: 0x75a3
      pci_revision_id: 0x00
      simd_count: 1024
      num_xcc: 8
      num_shader_engines: 4
      num_shader_arrays_per_engine: 1
      num_cu_per_sh: 9
      local_mem_size: 294896 MiB
      mem_width: 8192
      mem_clk_max: 2000
      max_engine_clk_fcompute: 2400
      power_cap_default_w: 1400
