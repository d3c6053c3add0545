"""A gate is a label `nvidia.com/gpu.deploy.*`. An operand's pod runs only on nodes where its gate is `true`."""

from collections.abc import Mapping

from gpusteward.fleet.vendors.nvidia import keys


def has_gate(labels: Mapping[str, str], gate: str) -> bool:
    """Whether the gate has a value. NVIDIA's driver manager writes an empty value for the gates that are absent."""
    return bool(labels.get(gate))


def gates_in(labels: Mapping[str, str]) -> set[str]:
    """The gates that have a value, among those that labeling sets."""
    return {gate for gate in keys.DEPLOY_LABELS if has_gate(labels, gate)}


def gets_a_driver(labels: Mapping[str, str]) -> bool:
    return labels.get(keys.DRIVER) in ("true", keys.STABLE)
