format_version: 1
description: AMD Instinct MI300X in DPX
source: "Imported from yaml.capture"
vm:
  gpu:
    device:
      extends: mi300x
      pci_address: "0000:05:00.0"
      gfx_target_version: gfx942
      device_id: 0x74a1
      unique_id: 1000002
      drm_render_minor: 128
      revision_id: 1
      pci_revision_id: 0x0
      simd_count: 1216
      max_waves_per_simd: 8
      num_shader_engines: 4
      num_shader_arrays_per_engine: 1
      num_cu_per_sh: 10
      simd_per_cu: 4
      wave_front_size: 64
      local_mem_size: 196592 MiB
      lds_size_kb: 64
      mem_width: 8192
      mem_clk_max: 1300
      l1_size_kb: 32
      l2_size_kb: 4096
      num_sdma_engines: 2
      num_sdma_xgmi_engines: 14
      num_cp_queues: 24
      max_engine_clk_fcompute: 2100
      num_sdma_queues_per_engine: 8
      subsystem_vendor_id: 0x1002
      subsystem_device_id: 0x74a1
      drm_card: 0
      hwmon_index: 0
      num_xcc: 8
      icache_size_kb: 64
      scalar_cache_size_kb: 16
      l3_size_kb: 262144
      fw_version: 192
      sdma_fw_version: 25
      sram_ecc: true
      memory_ecc: true
      compute_partition: dpx
      memory_partition: nps2
      partitions:
        - {}
        - {unique_id: 1000003}
      serial_number: "1000001"
driver:
  profile: latest
host:
  cpu_nodes:
    - {cores: 16, apic_id_base: 0, memory_size: 64 GiB, mem_width: 64, mem_clk_max: 3200}
  cpu_clock_mhz: 3000
  platform_oem: 35498446626881
  platform_id: 71791775140929
  platform_rev: 2
