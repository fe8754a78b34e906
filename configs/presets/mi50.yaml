description: AMD Instinct MI50, 32 GB
source: >-
  The advertised specification, and a KFD node of the same chip (Radeon VII) in rocprofiler-sdk's
  test data (ROCm/rocm-systems).
vm:
  gpu:
    device:
      gfx_target_version: gfx906
      device_id: 0x66a1
      pci_revision_id: 0x02
      simd_count: 240
      num_xcc: 1
      num_shader_engines: 4
      num_shader_arrays_per_engine: 1
      num_cu_per_sh: 16
      local_mem_size: 32752 MiB
      mem_width: 4096
      mem_clk_max: 1000
      max_engine_clk_fcompute: 1725
      subsystem_device_id: 0x0834
      xgmi_hive_size: 4
