description: AMD Instinct MI308X
fidelity: capture
source: >-
  A KFD tree in ROCm/k8s-device-plugin's test data.
vm:
  gpu:
    device:
      gfx_target_version: gfx942
      device_id: 0x74a2
      pci_revision_id: 0x00
      simd_count: 320
      num_xcc: 4
      num_shader_engines: 4
      num_shader_arrays_per_engine: 1
      num_cu_per_sh: 10
      local_mem_size: 196592 MiB
      mem_width: 8192
      mem_clk_max: 1300
      max_engine_clk_fcompute: 1420
      num_sdma_xgmi_engines: 6
      fw_version: 149
      sdma_fw_version: 19
      power_cap_default_w: 650
