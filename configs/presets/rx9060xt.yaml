description: AMD Radeon RX 9060 XT, 16 GB
fidelity: capture
source: >-
  A KFD node and memory bank from a public bug report. Caches are from the advertised
  specification.
vm:
  gpu:
    device:
      gfx_target_version: gfx1200
      device_id: 0x7590
      pci_revision_id: 0xc0
      simd_count: 64
      num_xcc: 1
      num_shader_engines: 2
      num_shader_arrays_per_engine: 2
      num_cu_per_sh: 8
      local_mem_size: 16304 MiB
      mem_width: 128
      mem_clk_max: 1258
      max_engine_clk_fcompute: 2700
