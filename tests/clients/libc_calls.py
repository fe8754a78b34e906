"""Runs the named function on a simulated machine, for preload_test.cpp. Python can make any libc
call, and fails with the line of the assertion."""

import ctypes
import errno
import fcntl
import glob
import os
import stat
import struct
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

libc = ctypes.CDLL(None, use_errno=True)


def get_errno_name(call: Callable[..., object], *arguments: object) -> str | None:
    try:
        call(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
    return None


def read_file(path: str) -> str:
    return Path(path).read_text()


def run_shell(command: str) -> str:
    return subprocess.run(
        command,
        shell=True,
        check=False,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ).stdout


def get_kfd_version(fd: int) -> tuple[int, ...]:
    return struct.unpack("II", fcntl.ioctl(fd, 0x80084B01, bytes(8)))


def check_device_status() -> None:
    path = "/dev/dri/renderD128"
    fd = os.open(path, os.O_RDWR)
    for status in (
        os.stat(path),
        os.lstat(path),
        os.fstat(os.dup(fd)),
        os.stat("renderD128", dir_fd=os.open("/dev/dri", 0)),
    ):
        assert stat.S_ISCHR(status.st_mode) and status.st_rdev == os.makedev(226, 128)
    for name, subject in (
        ("__xstat", path.encode()),
        ("__lxstat64", path.encode()),
        ("__fxstat", fd),
    ):
        buffer = ctypes.create_string_buffer(256)
        assert libc[name](1, subject, buffer) == 0 and struct.unpack_from("Q", buffer, 40)[
            0
        ] == os.makedev(226, 128)
    assert run_shell("stat -c '%F %t:%T' " + path) == "character special file e2:80\n"
    assert run_shell("cd /dev/dri && find . -name 'render*' -type c") == "./renderD128\n"
    assert not any(entry.is_file() for entry in os.scandir("/dev/dri"))


def check_descriptor_identity() -> None:
    fd = os.open("/dev/kfd", os.O_RDWR)
    assert get_kfd_version(os.dup(fd))[0] == 1
    assert os.path.realpath(f"/proc/self/fd/{fd}") == "/dev/kfd"
    if os.fork() == 0:
        os._exit(
            get_errno_name(get_kfd_version, fd) != "EBADF"
            or get_kfd_version(os.open("/dev/kfd", os.O_RDWR))[0] != 1
        )
    assert os.wait()[1] == 0
    assert get_errno_name(get_kfd_version, os.open("/dev/null", os.O_RDWR)) == "ENOTTY"


def check_path_resolution() -> None:
    real = "/sys/devices/virtual/kfd/kfd"
    libc.realpath.restype = ctypes.c_char_p
    assert (
        libc.realpath(b"/sys/class/kfd/kfd", None).decode()
        == os.path.realpath("/sys/class/kfd/kfd")
        == real
    )
    assert os.listdir("/sys/class/kfd/kfd/..") == ["kfd"] and os.access(real + "/topology", os.R_OK)
    assert run_shell(
        "cd /sys/class/kfd/kfd && pwd -P && cat topology/generation_id"
    ) == real + "\n" + read_file(real + "/topology/generation_id")
    assert "ls:" not in run_shell("ls -lL /sys/class/drm/ /dev/dri/by-path")
    found = ctypes.create_string_buffer(256)
    assert (
        libc.glob(b"/sys/class/drm/render*/device/vendor", 0, None, found) == 0
        and struct.unpack_from("Q", found)[0] == 1
    )
    assert libc.scandir(b"/sys/class/kfd", ctypes.byref(ctypes.c_void_p()), None, None) == 3
    assert "amdgpu" in read_file("/proc/modules")

    assert (
        os.path.realpath("/sys/class/net/lo") == "/sys/devices/virtual/net/lo"
        and read_file("/sys/class/net/lo/type") == "772\n"
    )
    assert not any(entry.is_symlink() for entry in os.scandir("/sys/devices"))
    assert str(os.getpid()) in os.listdir("/proc") and os.stat("/dev/null").st_rdev == os.makedev(
        1, 3
    )


def check_hidden_gpu() -> None:
    hidden, visible = sorted(glob.glob("/sys/class/kfd/kfd/topology/nodes/*"))[-2:]
    assert "simd_count 416" in read_file(visible + "/properties")
    os.close(os.open(hidden + "/properties", os.O_RDONLY))
    for name in "properties", "gpu_id", "mem_banks/0/properties", "io_links/0/properties":
        assert get_errno_name(read_file, f"{hidden}/{name}") == "EPERM"
    assert get_errno_name(read_file, hidden + "/caches/0/properties") is None
    assert "Operation not permitted" in run_shell(
        f"sed p {hidden}/gpu_id"
    ) and "Operation not permitted" in run_shell(f"cd {hidden}; cat name")
    assert (
        get_errno_name(os.stat, "/dev/dri/renderD128")
        == get_errno_name(read_file, "/dev/dri/renderD128")
        == "ENOENT"
    )
    assert [name for name in os.listdir("/dev/dri") if "render" in name] == ["renderD129"]


def check_file_faults() -> None:
    card = "/sys/class/drm/renderD128/device/"
    assert (
        get_errno_name(read_file, card + "vendor") == "EIO"
        and get_errno_name(read_file, card + "device") is None
    )
    assert get_errno_name(os.stat, card + "revision") == "ENODEV"
    assert get_errno_name(read_file, "/dev/kfd") == "EACCES" and stat.S_ISCHR(
        os.stat("/dev/kfd").st_mode
    )
    assert (
        get_errno_name(
            os.write, os.open(card + "power_dpm_force_performance_level", os.O_WRONLY), b"low"
        )
        == "EBUSY"
    )
    assert not os.access("/sys/class/drm/version", os.R_OK) and read_file("/sys/class/drm/version")
    assert (
        os.path.exists("/dev/dri/renderD129")
        and get_errno_name(read_file, "/dev/dri/renderD129") == "ENOENT"
    ), "an unused partition"


def check_rocm_smi_events() -> None:
    smi = ctypes.CDLL(os.environ["SMI"] + "/lib/librocm_smi64.so")
    assert smi.rsmi_init(ctypes.c_uint64(0)) == smi.rsmi_event_notification_init(0) == 0
    assert smi.rsmi_event_notification_mask_set(0, ctypes.c_uint64(0b1110)) == 0
    for change, expected in ("throttle", [2]), ("reset", [3, 4]):
        assert run_shell(f"kfdsim ctl {change} 0") == ""
        seen: list[int] = []
        while len(seen) < len(expected):
            count, event = ctypes.c_uint32(1), ctypes.create_string_buffer(1024)
            assert (
                smi.rsmi_event_notification_get(30000, ctypes.byref(count), event) == 0
                and count.value == 1
            )
            seen.append(struct.unpack_from("II", event)[1])
        assert seen == expected, seen
    assert "rocm_smi_" in read_file("/proc/self/maps") and "/dev/shm/rocm_smi_" not in read_file(
        "/proc/self/maps"
    )


def crash_after_an_ioctl() -> None:
    get_kfd_version(os.open("/dev/kfd", os.O_RDWR))
    ctypes.string_at(8)


globals()[sys.argv[1]]()
