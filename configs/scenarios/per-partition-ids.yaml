description: 8 MI300X in DPX, each partition with its own unique_id
source: ROCm/k8s-gpu-dra-driver issue 20, where 8 GPUs were found instead of 16
extends: mi300x
vm: {gpu: {num_gpus: 8, device: {compute_partition: dpx}}}
driver: {partition_unique_ids: true}
