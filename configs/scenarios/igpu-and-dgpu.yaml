description: An RX 7900 XTX, then a Ryzen's gfx1036 graphics with 512 MiB
source: ollama/ollama issue 2411, where the small GPU made it fall back to the CPU
gpus:
  - {extends: rx7900xtx}
  - {extends: raphael, carve_out_size: 512 MiB, local_mem_size: 512 MiB, gtt_size: 16 GiB}
