description: AMD Instinct MI350X
fidelity: capture
source: >-
  A KFD node in rocprofiler-sdk's test data (ROCm/rocm-systems). Memory is from rocjitsu's config
  for this GPU.
vm:
  gpu:
    device:
      gfx_target_version: gfx950
      device_id: 0x75a0
      pci_revision_id: 0x00
      simd_count: 1024
      num_xcc: 8
      num_shader_engines: 4
      num_shader_arrays_per_engine: 1
      num_cu_per_sh: 9
      local_mem_size: 294896 MiB
      mem_width: 8192
      mem_clk_max: 1900
      max_engine_clk_fcompute: 2200
