description: AMD Instinct MI350P, a PCIe card
source: >-
  The XCC count and partition modes are from rocprofiler-compute's mi_gpu_spec.yaml. The memory bus
  is an estimate: half of an MI350X's. The rest is as on MI350X.
vm:
  gpu:
    device:
      gfx_target_version: gfx950
      device_id: 0x75a8
      simd_count: 512
      num_xcc: 4
      num_shader_engines: 4
      num_shader_arrays_per_engine: 1
      num_cu_per_sh: 9
      num_sdma_xgmi_engines: 6
      xgmi_hive_size: 0
      partition_modes:
        - {compute_partition: spx}
        - {compute_partition: dpx}
        - {compute_partition: cpx}
