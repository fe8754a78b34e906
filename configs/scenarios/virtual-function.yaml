description: A guest's 8 MI300X virtual functions, without product_name or partition devices
source: ROCm/k8s-device-plugin issue 112, where a label was missing
extends: mi300x
vm: {gpu: {num_gpus: 8, device: {device_id: 0x74b5, virtual_function: true}}}
