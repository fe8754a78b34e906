description: AMD Radeon RX 9070 XT
fidelity: capture
source: >-
  A KFD node in rocprofiler-sdk's test data (ROCm/rocm-systems), and rocminfo output in ROCm issue
  5379.
vm:
  gpu:
    device:
      gfx_target_version: gfx1201
      device_id: 0x7550
      pci_revision_id: 0xc0
      simd_count: 128
      num_xcc: 1
      num_shader_engines: 4
      num_shader_arrays_per_engine: 2
      num_cu_per_sh: 8
      local_mem_size: 16304 MiB
      mem_width: 256
      mem_clk_max: 1258
      max_engine_clk_fcompute: 2400
      mclk_levels: [96, 456, 772, 875, 1124, 1258]
      temp_edge_crit_c: 110
