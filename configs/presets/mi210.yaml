description: AMD Instinct MI210
fidelity: capture
source: >-
  A KFD tree in ROCm/k8s-device-plugin's test data, and rocminfo output in ROCm/rocm-blogs.
vm:
  gpu:
    device:
      gfx_target_version: gfx90a
      device_id: 0x740f
      pci_revision_id: 0x02
      simd_count: 416
      num_xcc: 1
      num_shader_engines: 8
      num_shader_arrays_per_engine: 1
      num_cu_per_sh: 14
      local_mem_size: 65520 MiB
      mem_width: 4096
      mem_clk_max: 1600
      max_engine_clk_fcompute: 1700
      subsystem_device_id: 0x0c34
