description: 8 MI300X in CPX whose partition devices are named amdgpu_xcp.N
source: ROCm/k8s-device-plugin issue 157, where 8 GPUs were advertised instead of 64
extends: mi300x
vm: {gpu: {num_gpus: 8, device: {compute_partition: cpx}}}
# An in-tree module has a srcversion but no version.
driver: {profile: "6.12", xcp_dot_names: true, module_srcversion: 0123456789ABCDEF0123456}
