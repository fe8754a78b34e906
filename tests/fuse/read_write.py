"""Opens a file for reading and writing, with open and with fopen, and prints each result."""

import ctypes
import errno
import os
import sys

libc = ctypes.CDLL(None, use_errno=True)
libc.fopen.restype = ctypes.c_void_p
path = os.fsencode(sys.argv[1])
buffer = ctypes.create_string_buffer(64)


def format_result(succeeded: bool, text: str) -> str:
    return text if succeeded else errno.errorcode[ctypes.get_errno()]


fd = os.open(path, os.O_RDWR)
read_result = format_result(libc.read(fd, buffer, 63) > 0, buffer.value.decode().strip())
print(f"open: read {read_result}, write {format_result(libc.write(fd, b'low', 3) == 3, 'ok')}")

buffer = ctypes.create_string_buffer(64)
stream = ctypes.c_void_p(libc.fopen(path, b"r+"))
read_result = format_result(libc.fread(buffer, 1, 63, stream) > 0, buffer.value.decode().strip())
libc.fputs(b"low", stream)
print(f"fopen: read {read_result}, write {format_result(libc.fflush(stream) == 0, 'ok')}")
