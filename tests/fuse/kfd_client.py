"""A minimal KFD client, which allocates 1 GiB of VRAM or prints SMI events."""

import fcntl
import glob
import os
import select
import struct
import sys
import time
from pathlib import Path

ACQUIRE_VM, ALLOC_MEMORY_OF_GPU, SMI_EVENTS = 0x15, 0x16, 0x1F
VRAM = 1


def call_ioctl(number: int, layout: str, *fields: int) -> tuple[int, ...]:
    arguments = bytearray(struct.pack(layout, *fields))
    fcntl.ioctl(kfd, 3 << 30 | len(arguments) << 16 | ord("K") << 8 | number, arguments)
    return struct.unpack(layout, arguments)


kfd = os.open("/dev/kfd", os.O_RDWR)
gpu_id = max(int(Path(path).read_text()) for path in glob.glob(os.environ["NODES"] + "/*/gpu_id"))
if sys.argv[1] == "events":
    events = call_ioctl(SMI_EVENTS, "II", gpu_id, 0)[1]
    os.write(events, struct.pack("Q", 0xF))
    print("subscribed", flush=True)
    while select.select([events], [], [], 60)[0]:
        os.write(1, os.read(events, 1024))
else:
    call_ioctl(ACQUIRE_VM, "II", os.open("/dev/dri/renderD128", os.O_RDWR), gpu_id)
    call_ioctl(ALLOC_MEMORY_OF_GPU, "QQQQII", 1 << 40, 1 << 30, 0, 0, gpu_id, VRAM)
    print("allocated", flush=True)
    if sys.argv[1] == "allocate":
        time.sleep(300)
