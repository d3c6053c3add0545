"""Options that several commands share."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gpusteward.runtime.settings import Settings

# Half of a command's start, which one that needs no cluster is spared.
if TYPE_CHECKING:
    from gpusteward.lifecycle.helm.program import Helm
    from gpusteward.runtime.kube.client import Client
    from gpusteward.runtime.kube.connection import Connection

Command = Callable[..., Any]


@dataclass(frozen=True)
class Target:
    """The cluster and namespace that a command is aimed at. Nothing is read until it is asked for."""

    kubeconfig: str | None
    context: str | None
    namespace: str

    @functools.cached_property
    def connection(self) -> "Connection":
        from gpusteward.runtime.kube.connection import Connection

        return Connection(self.kubeconfig, self.context)

    @functools.cached_property
    def client(self) -> "Client":
        from gpusteward.runtime.kube.client import Client

        return Client(self.connection)

    @functools.cached_property
    def helm(self) -> "Helm":
        from gpusteward.lifecycle.helm.program import Helm

        return Helm(self.connection)


def namespace_name(text: str) -> str:
    """A click type. In a request's path, an empty name would stand for every namespace."""
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", text):
        raise ValueError(f"{text!r} is not the name of a namespace (up to 63 of a-z, 0-9 and inner -)")
    return text


def object_name(text: str) -> str:
    """A click type. Anything else could be read as part of a selector."""
    if not re.fullmatch(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?", text):
        raise ValueError(f"{text!r} is not the name of an object (up to 253 of a-z, 0-9, and inner - and .)")
    return text


def count_or_percent(text: str) -> str:
    """A click type."""
    if not re.fullmatch(r"[0-9]{1,9}|(100|[0-9]{1,2})%", text):
        raise ValueError(f"{text!r} is neither a count such as 4 nor a percentage such as 10%")
    return text


def period(text: str) -> timedelta:
    """A click type."""
    units = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
    if not (found := re.fullmatch(r"([1-9][0-9]{0,3})([smhdw])", text)):
        raise ValueError(f"{text!r} is not a period such as 30m, 12h, 7d or 2w")
    return timedelta(**{units[found[2]]: int(found[1])})


def target_options(command: Command) -> Command:
    """Gives the command a `target` argument."""

    @click.option(
        "--kubeconfig",
        type=click.Path(),
        metavar="FILE",
        help="Kubeconfig file.  [default: $KUBECONFIG, or ~/.kube/config]",
    )
    @click.option("--context", metavar="NAME", help="Kubeconfig context.")
    @click.option(
        "-n",
        "--namespace",
        type=namespace_name,
        metavar="NAME",
        default="gpusteward",
        show_default=True,
        help="Namespace.",
    )
    @functools.wraps(command)
    def with_target(kubeconfig: str | None, context: str | None, namespace: str, **rest: Any) -> Any:
        return command(target=Target(kubeconfig, context, namespace), **rest)

    return with_target


def settings_options(command: Command) -> Command:
    """Gives the command `target` and `settings` arguments. The chart sets these options from its values."""

    @target_options
    @operand_namespace_option
    @click.option(
        "--default-mode",
        default="",
        metavar="MODE",
        help="dra or device-plugin: a new node's mode if both stacks exist.",
    )
    @click.option(
        "--discovery-grace-seconds",
        type=click.IntRange(0, 86400),
        default=Settings.discovery_grace_seconds,
        show_default=True,
        help="How long a node keeps its GPU labels after its discovery label has vanished.",
    )
    @click.option(
        "--workload-namespace",
        multiple=True,
        type=namespace_name,
        metavar="NAME",
        help="Reach for workload Jobs and Events only here. May be repeated.  [default: everywhere]",
    )
    @click.option(
        "--runtime-required-taint",
        default=Settings.runtime_required_taint,
        show_default=True,
        metavar="KEY",
        help="The taint that keeps work off a node until it is set up.",
    )
    @click.option(
        "--node-admission",
        multiple=True,
        type=click.Choice(["validator", "gpuCount", "health"]),
        help="What a GPU node must show before that taint is lifted. May be repeated.",
    )
    @click.option("--capacity-metrics", is_flag=True, help="Report GPU capacity, for which all pods are cached.")
    @click.option(
        "--max-unavailable",
        type=count_or_percent,
        metavar="N",
        help="Nodes out for all operations together: a count, or a share of the GPU nodes.  [default: no limit]",
    )
    @functools.wraps(command)
    def with_settings(
        target: Target,
        operand_namespace: str | None,
        default_mode: str,
        discovery_grace_seconds: int,
        workload_namespace: tuple[str, ...],
        runtime_required_taint: str,
        node_admission: tuple[str, ...],
        capacity_metrics: bool,
        max_unavailable: str | None,
        **rest: Any,
    ) -> Any:
        settings = Settings(
            namespace=target.namespace,
            operand_namespace=operand_namespace or target.namespace,
            default_mode=default_mode,
            discovery_grace_seconds=discovery_grace_seconds,
            workload_namespaces=workload_namespace or None,
            runtime_required_taint=runtime_required_taint,
            node_admission=node_admission,
            capacity_metrics=capacity_metrics,
            max_unavailable=max_unavailable or "",
        )
        return command(target=target, settings=settings, **rest)

    return with_settings


def files_option(purpose: str, required: bool = False) -> Callable[[Command], Command]:
    """Gives the command a `files` argument."""
    text = f"{purpose} JSON or YAML; - is standard input. May be repeated."
    path = click.Path(path_type=Path)
    return click.option("-f", "--file", "files", multiple=True, required=required, type=path, help=text)


host_root_option = click.option(
    "--host-root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default="/",
    show_default=True,
    help="Where the machine's /dev, /proc and /sys are, and its driver.",
)

operand_namespace_option = click.option(
    "--operand-namespace",
    type=namespace_name,
    metavar="NAME",
    help="Where privileged pods run.  [default: the namespace]",
)
output_option = click.option(
    "-o", "--output", type=click.Choice(["table", "json", "yaml"]), default="table", show_default=True, help="Format."
)
