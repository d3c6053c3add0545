"""Which gates, the labels `nvidia.com/gpu.deploy.*`, a node has."""

from collections.abc import Mapping

from gpusteward.fleet.vendors.nvidia import keys


def has_gate(labels: Mapping[str, str], gate: str) -> bool:
    """Open, closed or paused. An empty one is none: NVIDIA's driver manager writes "" for the gates that are absent."""
    return bool(labels.get(gate))


def gates_in(labels: Mapping[str, str]) -> set[str]:
    """Of the gates that labeling sets."""
    return {gate for gate in keys.DEPLOY_LABELS if has_gate(labels, gate)}
