from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """What the chart's values, or the command line, tell the capabilities."""

    namespace: str = "gpusteward"
    operand_namespace: str = "gpusteward"
    default_mode: str = ""
    discovery_grace_seconds: int = 300
    # None stands for every namespace.
    workload_namespaces: tuple[str, ...] | None = None
    runtime_required_taint: str = "gpusteward.dev/runtime-required"
    node_admission: tuple[str, ...] = ()
    capacity_metrics: bool = False
    # Of all operations together, as a count or a percentage. Empty is no limit.
    max_unavailable: str = ""
