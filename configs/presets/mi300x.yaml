description: AMD Instinct MI300X
fidelity: capture
source: >-
  KFD nodes in ROCm/k8s-device-plugin's test data and rocprofiler-sdk's test data (ROCm/rocm-
  systems), and rocminfo output in thamada/nvidia-smi.
vm:
  gpu:
    device:
      gfx_target_version: gfx942
      device_id: 0x74a1
      pci_revision_id: 0x00
      simd_count: 1216
      num_xcc: 8
      num_shader_engines: 4
      num_shader_arrays_per_engine: 1
      num_cu_per_sh: 10
      local_mem_size: 196592 MiB
      mem_width: 8192
      mem_clk_max: 1300
      max_engine_clk_fcompute: 2100
