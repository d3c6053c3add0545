"""Delays the removal of GPU labels. When a discovery label vanishes, node feature discovery is usually restarting."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from gpusteward.fleet.nodes import NODE_METADATA, Node
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.labels import has_hardware, has_present_label, labels_show_gpu
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import format_time, parse_time

_OUTAGE_SHARE = 0.1
_OUTAGE_COUNT = 20


@dataclass(frozen=True)
class GpuPresence:
    """Whether to treat the GPU as present, and the annotation that the node has while its label is missing."""

    hardware: bool
    mark: str | None = None
    until: datetime | None = None


def counts_as_present(node: Node) -> bool:
    return labels_show_gpu(node.labels)


def has_vanished(node: Node) -> bool:
    return has_present_label(node.labels) and not has_hardware(node.labels)


def presence(node: Node) -> list[str]:
    """An index: `gpu` for every GPU node, and `vanished` too for one that has lost its discovery label."""
    return ["gpu", "vanished"] if has_vanished(node) else ["gpu"] if counts_as_present(node) else []


def why_discovery_is_down(view: View) -> str | None:
    """A message if so many discovery labels are missing that node feature discovery must be down. Otherwise None."""
    vanished = view.count(NODE_METADATA, presence, "vanished")
    if vanished < 2:
        return None
    total = view.count(NODE_METADATA, presence, "gpu")
    if vanished <= min(total * _OUTAGE_SHARE, _OUTAGE_COUNT):
        return None
    return (
        f"{vanished} of {total} GPU nodes have lost their discovery label, so their GPU labels are kept. "
        f"Check node feature discovery; where a GPU is really gone, label the node {keys.PRESENT}=false"
    )


def gpu_presence_of(view: View, node: Node, grace: timedelta, now: datetime) -> GpuPresence:
    if not grace or not has_vanished(node):
        return GpuPresence(has_hardware(node.labels))
    if why_discovery_is_down(view):
        return GpuPresence(True, keys.DISCOVERY_OUTAGE)
    # After an outage the grace period restarts. Otherwise the last nodes to be rediscovered would lose their driver.
    since = _marked_time(node) or now
    return GpuPresence(True, format_time(since), since + grace) if now < since + grace else GpuPresence(False)


def _marked_time(node: Node) -> datetime | None:
    try:
        return parse_time(node.annotations.get(keys.DISCOVERY_MISSING, "")).astimezone()
    except ValueError:
        return None
