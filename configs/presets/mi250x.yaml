description: AMD Instinct MI250X, whose two dies are two GPUs
source: >-
  The advertised specification, with the rest as on MI210. The links are an estimate for a four-
  card node.
vm:
  gpu:
    num_gpus: 2
    device:
      gfx_target_version: gfx90a
      device_id: 0x740c
      pci_revision_id: 0x01
      simd_count: 440
      num_xcc: 1
      num_shader_engines: 8
      num_shader_arrays_per_engine: 1
      num_cu_per_sh: 14
      local_mem_size: 65520 MiB
      mem_width: 4096
      mem_clk_max: 1600
      max_engine_clk_fcompute: 1700
      subsystem_device_id: 0x0b0c
      power_cap_default_w: 560
      xgmi_hive_size: 8
      xgmi_links:
        [0, 4, 1, 0, 0, 0, 2, 0,
          4, 0, 0, 1, 0, 1, 0, 0,
          1, 0, 0, 4, 2, 0, 0, 0,
          0, 1, 4, 0, 0, 0, 0, 1,
          0, 0, 2, 0, 0, 4, 1, 0,
          0, 1, 0, 0, 4, 0, 0, 1,
          2, 0, 0, 0, 1, 0, 0, 4,
          0, 0, 0, 1, 0, 1, 4, 0]
