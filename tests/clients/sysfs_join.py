"""For each GPU node, in order: what KFD, the DRM class and the PCI bus say, as one line of JSON."""

import json
from pathlib import Path


def read_properties(directory: Path) -> dict[str, int]:
    lines = (directory / "properties").read_text().splitlines()
    return {key: int(value) for key, value in map(str.split, lines)}


def describe_node(node: Path) -> dict[str, object]:
    kfd = read_properties(node)
    address = f"{kfd['domain']:04x}:{kfd['location_id'] >> 8:02x}:00.0"
    render = f"renderD{kfd['drm_render_minor']}"
    memory = read_properties(node / "mem_banks/0")["size_in_bytes"]
    cus = kfd["simd_count"] // kfd["simd_per_cu"]

    def read_attribute(name: str) -> str:
        return Path("/sys/bus/pci/devices", address, name).read_text().strip()

    assert Path("/sys/class/drm", render, "device").resolve().name == address
    assert int(read_attribute("device"), 16) == kfd["device_id"]
    assert int(read_attribute("mem_info_vram_total")) == memory
    return {
        "address": address,
        "node": "/dev/dri/" + render,
        "device_id": kfd["device_id"],
        "revision": int(read_attribute("revision"), 16),
        "cus": cus,
        "first_xcc_cus": cus,
        "wave": kfd["wave_front_size"],
        "gfx": kfd["gfx_target_version"] // 10000,
        "mec": kfd["fw_version"],
        "load": int(read_attribute("gpu_busy_percent")),
        "vram": memory,
        "vram_used": int(read_attribute("mem_info_vram_used")),
        "gtt": int(read_attribute("mem_info_gtt_total")),
        "vbios": read_attribute("vbios_version"),
    }


for path in sorted(Path("/sys/class/kfd/kfd/topology/nodes").iterdir()):
    if read_properties(path)["simd_count"] != 0:
        print(json.dumps(describe_node(path)))
