description: AMD Instinct MI325X
source: >-
  The advertised specification and libdrm's amdgpu.ids, with the rest as on MI300X.
vm:
  gpu:
    device:
      gfx_target_version: gfx942
      device_id: 0x74a5
      pci_revision_id: 0x00
      simd_count: 1216
      num_xcc: 8
      num_shader_engines: 4
      num_shader_arrays_per_engine: 1
      num_cu_per_sh: 10
      local_mem_size: 262128 MiB
      mem_width: 8192
      mem_clk_max: 1500
      max_engine_clk_fcompute: 2100
      vram_type: 13
      power_cap_default_w: 1000
