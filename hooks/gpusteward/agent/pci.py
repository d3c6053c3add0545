"""Reads the machine's GPUs and their PCIe links from sysfs."""

from pathlib import Path


def link_widths(host: Path, pci_vendor: str) -> dict[str, tuple[int, int]]:
    """By each GPU's address, the width of its link and the widest that card and slot allow. 0 means unknown."""
    cards = {}
    for device in sorted((host / "sys/bus/pci/devices").glob("*")):
        is_gpu = _attribute(device, "vendor") == pci_vendor and _attribute(device, "class").startswith("0x03")
        if is_gpu and not (device / "physfn").exists():
            # In a virtual machine the card has no slot above it, or a slot that reports no width.
            widest = min(_width(place, "max_link_width") for place in (device, device.resolve().parent))
            cards[device.name] = _width(device, "current_link_width"), widest
    return cards


def _width(device: Path, name: str) -> int:
    text = _attribute(device, name)
    return int(text) if text.isdecimal() and int(text) <= 32 else 0


def _attribute(device: Path, name: str) -> str:
    """Empty for a card that has just left the bus."""
    try:
        return (device / name).read_text().strip()
    except OSError:
        return ""
