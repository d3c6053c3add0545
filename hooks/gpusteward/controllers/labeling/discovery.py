"""A discovery label that vanishes is more often a restart of node feature discovery than a GPU that has left."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from gpusteward.fleet.nodes import NODE_METADATA, Node
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.labels import has_hardware, is_gpu_node, labels_show_gpu
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import format_time, parse_time

_MASS_SHARE = 0.1
_MASS_COUNT = 20


@dataclass(frozen=True)
class Sighting:
    """Whether to treat the GPU as there, and the mark that the node carries meanwhile."""

    hardware: bool
    mark: str | None = None
    until: datetime | None = None


def counts_as_present(node: Node) -> bool:
    return labels_show_gpu(node.labels)


def has_vanished(node: Node) -> bool:
    return is_gpu_node(node.labels) and not has_hardware(node.labels)


def presence(node: Node) -> list[str]:
    """An index: `gpu` for every GPU node, and `vanished` too for one that has lost its discovery label."""
    return ["gpu", "vanished"] if has_vanished(node) else ["gpu"] if counts_as_present(node) else []


def why_held(view: View) -> str | None:
    """A sentence, while so many discovery labels are missing that the fault is unlikely to be the nodes'."""
    vanished = view.count(NODE_METADATA, presence, "vanished")
    if vanished < 2:
        return None
    total = view.count(NODE_METADATA, presence, "gpu")
    if vanished <= min(total * _MASS_SHARE, _MASS_COUNT):
        return None
    return (
        f"{vanished} of {total} GPU nodes have lost their discovery label, so their labels are held. "
        f"Check node feature discovery; where a GPU is really gone, label the node {keys.PRESENT}=false"
    )


def sight(view: View, node: Node, grace: timedelta, now: datetime) -> Sighting:
    if not grace or not has_vanished(node):
        return Sighting(has_hardware(node.labels))
    if why_held(view):
        return Sighting(True, keys.HELD)
    # After a hold the wait starts anew, or the last nodes to be rediscovered would be torn down.
    since = _marked_time(node) or now
    return Sighting(True, format_time(since), since + grace) if now < since + grace else Sighting(False)


def _marked_time(node: Node) -> datetime | None:
    try:
        return parse_time(node.annotations.get(keys.DISCOVERY_MISSING, "")).astimezone()
    except ValueError:
        return None
