description: An MI300A in TPX, whose partitions claim PCI functions that do not exist
source: ROCm/rocm_smi_lib issue 208, where hwloc was given those addresses
gpus:
  - {extends: mi300a, pci_address: "0001:02:00.0", compute_partition: tpx}
