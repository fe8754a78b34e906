description: AMD Instinct MI25
fidelity: capture
source: >-
  A KFD tree in ROCm/k8s-device-plugin's test data, and rocminfo output in bankh/GPU_Compute.
vm:
  gpu:
    device:
      gfx_target_version: gfx900
      device_id: 0x6860
      pci_revision_id: 0x01
      simd_count: 256
      num_xcc: 1
      num_shader_engines: 4
      num_shader_arrays_per_engine: 1
      num_cu_per_sh: 16
      local_mem_size: 16368 MiB
      mem_width: 2048
      mem_clk_max: 945
      max_engine_clk_fcompute: 1500
      subsystem_device_id: 0x6c75
      pci_class: 0x038000
      memory_ecc: true
