description: 4 MI210 whose KFD order is not their PCI order
source: pytorch/pytorch issue 160468, where sensors were read from another GPU
extends: mi210
gpus:
  - {pci_address: "0000:63:00.0", temp_edge_c: 41}
  - {pci_address: "0000:43:00.0", temp_edge_c: 42}
  - {pci_address: "0000:03:00.0", temp_edge_c: 43}
  - {pci_address: "0000:26:00.0", temp_edge_c: 44}
