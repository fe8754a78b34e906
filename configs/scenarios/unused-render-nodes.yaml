description: An MI300X in SPX, with seven more render nodes that exist but do not open
source: ROCm/legacy-rocm-build issue 5720, where opening each gave an error
extends: mi300x
