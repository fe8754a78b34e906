description: AMD Instinct MI100
fidelity: capture
source: >-
  A KFD node in mrodden/rocmi's tests. Memory is from the advertised specification. The CU masks
  are chosen to give that node's 217 caches.
vm:
  gpu:
    device:
      gfx_target_version: gfx908
      device_id: 0x738c
      pci_revision_id: 0x01
      simd_count: 480
      num_xcc: 1
      num_shader_engines: 8
      num_shader_arrays_per_engine: 1
      num_cu_per_sh: 16
      local_mem_size: 32752 MiB
      mem_width: 4096
      mem_clk_max: 1200
      max_engine_clk_fcompute: 1502
      cu_masks: [0xfffe, 0xfffe, 0xfffe, 0xfffe, 0xfffe, 0xfffe, 0xfffe, 0xfffe]
      subsystem_device_id: 0x0c34
