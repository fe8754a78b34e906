description: A job that was given 2 of 4 MI210; the others' nodes list but do not read
source: ROCm/rocminfo issue 58, where rocm_agent_enumerator crashed
extends: mi210
vm: {gpu: {num_gpus: 4}}
visible: [1, 2]
