description: AMD Instinct MI300A
fidelity: capture
source: >-
  rocprofv3 agent data in amd/HPCTrainingExamples. Memory is from the advertised specification.
vm:
  gpu:
    device:
      gfx_target_version: gfx942
      device_id: 0x74a0
      pci_revision_id: 0x00
      simd_count: 912
      num_xcc: 6
      num_shader_engines: 4
      num_shader_arrays_per_engine: 1
      num_cu_per_sh: 10
      local_mem_size: 128 GiB
      mem_width: 8192
      mem_clk_max: 1300
      max_engine_clk_fcompute: 2100
      apu: true
      num_sdma_xgmi_engines: 10
      xgmi_hive_size: 4
      fw_version: 150
      sdma_fw_version: 19
      power_cap_default_w: 550
