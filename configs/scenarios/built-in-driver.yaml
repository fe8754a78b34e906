description: An RX 7900 XTX with amdgpu built into the kernel, so without initstate
source: ROCm/amdsmi issue 75, which reported "driver not initialized"
extends: rx7900xtx
driver: {built_in: true}
