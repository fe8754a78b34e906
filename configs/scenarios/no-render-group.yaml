description: An RX 7900 XTX for a user outside the render group; sysfs reads, /dev/kfd does not open
source: ollama/ollama issue 6685, where the GPU was found and then the program aborted
extends: rx7900xtx
files:
  - {path: /dev/kfd, mode: "660", open_error: EACCES, access_error: EACCES}
