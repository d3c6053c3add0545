"""The settings of a release, which the chart passes to the controller as command-line options."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """The chart values that apply to every controller. A command gets them from `find_settings`."""

    namespace: str = "gpusteward"
    operand_namespace: str = "gpusteward"
    default_mode: str = ""
    discovery_grace_seconds: int = 300
    # None stands for every namespace.
    workload_namespaces: tuple[str, ...] | None = None
    runtime_required_taint: str = "gpusteward.dev/runtime-required"
    node_admission: tuple[str, ...] = ()
    capacity_metrics: bool = False
    # The limit on nodes out of service for all operations together, as a count or a percentage. Empty is no limit.
    max_unavailable: str = ""

    @classmethod
    def from_args(cls, args: Sequence[str], namespace: str) -> "Settings":
        """The settings in a container's arguments. `namespace` applies if they name none."""

        def values(option: str) -> tuple[str, ...]:
            pairs = zip(args, [*args[1:], ""], strict=False)
            return tuple(
                following if arg == option else arg.partition("=")[2]
                for arg, following in pairs
                if arg.partition("=")[0] == option
            )

        def last(option: str) -> str:
            return next(reversed(values(option)), "")

        namespace, grace = last("--namespace") or namespace, last("--discovery-grace-seconds")
        return cls(
            namespace=namespace,
            operand_namespace=last("--operand-namespace") or namespace,
            default_mode=last("--default-mode"),
            discovery_grace_seconds=int(grace) if grace.isdecimal() else cls.discovery_grace_seconds,
            workload_namespaces=values("--workload-namespace") or None,
            runtime_required_taint=last("--runtime-required-taint") or cls.runtime_required_taint,
            node_admission=values("--node-admission"),
            capacity_metrics="--capacity-metrics" in args,
            max_unavailable=last("--max-unavailable"),
        )
