"""Reads two files of a mounted machine, in small chunks, while they change. One is on each of the
server's connections. Version N repeats N a number of times that N decides, so any mixture shows."""

import ctypes
import multiprocessing.sharedctypes
import os
import subprocess
import sys
import time

CHANGES, READERS = 1000, 16
PATHS = ["/sys/class/drm/version", "/sys/class/kfd/kfd/topology/nodes/0/name"]
root = sys.argv[1]


def make_content(version: int) -> str:
    return f"{version} " * (1 + version * 37 % 200)


def publish_version(version: int) -> None:
    settings = [
        f'files[{i}]={{path: {path}, content: "{make_content(version)}"}}'
        for i, path in enumerate(PATHS)
    ]
    subprocess.run(["kfdsim", "ctl", "--at", root, "set", *settings], check=True)
    finished.value = version


def read_in_chunks(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return b"".join(iter(lambda: file.read(200), b"")).decode()


def read_until_done() -> None:
    while finished.value < CHANGES:
        for path in PATHS:
            oldest_allowed = finished.value
            content = read_in_chunks(root + path)
            version = int(content.split()[0])
            if content != make_content(version) or version < oldest_allowed:
                print(f"{path}: after version {oldest_allowed}, read {content!r}")
                os._exit(1)
        time.sleep(0.005)


finished = multiprocessing.sharedctypes.RawValue(ctypes.c_int, 0)
publish_version(0)
readers = [
    multiprocessing.get_context("fork").Process(target=read_until_done) for _ in range(READERS)
]
for reader in readers:
    reader.start()
for number in range(1, CHANGES + 1):
    publish_version(number)
for reader in readers:
    reader.join()
print(f"{CHANGES} changes, {READERS} readers, {sum(r.exitcode != 0 for r in readers)} bad reads")
