description: A runtime-suspended RX 7900 XTX, whose sensors give EBUSY
source: nicolargo/glances issue 3590, where the monitor crashed
gpus:
  - {extends: rx7900xtx, suspended: true}
