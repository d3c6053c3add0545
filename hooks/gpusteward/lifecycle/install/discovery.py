"""Installs node feature discovery, which finds the GPUs. It uses the upstream chart, in a release of its own."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.lifecycle.crds.operand_namespace import PRIVILEGED
from gpusteward.lifecycle.helm.program import Helm, flags_for
from gpusteward.lifecycle.helm.values import layered
from gpusteward.lifecycle.install.namespaces import provide
from gpusteward.lifecycle.install.progress import Voice
from gpusteward.runtime.engine.view import Snapshot, Unreadable, View
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.kinds import DAEMON_SET
from gpusteward.runtime.kube.objects import Obj, containers_in, dig, key_of
from gpusteward.runtime.kube.source import Source

NAME = "node-feature-discovery"
CHART, VERSION = f"oci://registry.k8s.io/nfd/charts/{NAME}", "0.19.0"
NONE = "none"
_PULL_SECONDS = 30


def workers_in(view: View) -> list[str]:
    found = view.all(Source(DAEMON_SET))
    return [
        key_of(one)
        for one in found
        if any(
            NAME in c.get("image", "") or "nfd-worker" in c.get("command", ())
            for c in containers_in(one["spec"]["template"]["spec"])
        )
    ]


def has_labeled(view: View) -> bool:
    return any(key.startswith("feature.node.kubernetes.io/") for node in view.all(NODE_METADATA) for key in node.labels)


def values_for(ours: Obj) -> Obj:
    """The values for the upstream chart, derived from `ours`, the main chart's values."""
    labels = dig(ours, "global", "commonLabels", default={}) | dig(ours, "commonLabels", default={})
    shared = {"labels": labels | dig(ours, "podLabels", default={}), "annotations": ours.get("podAnnotations")}
    pods = {"nodeSelector": {"kubernetes.io/os": "linux"}} | {field: value for field, value in shared.items() if value}
    tolerations = [*dig(ours, "tolerations", default=()), *dig(ours, "extraTolerations", default=())]
    central = pods | ({"tolerations": tolerations} if tolerations else {})
    # Displays and 3D controllers are GPUs, and the driver also looks for NVIDIA's network cards.
    pci = {"deviceClassWhitelist": ["02", "0300", "0302"], "deviceLabelFields": ["vendor"]}
    # GPU nodes are usually tainted, and a new node may be tainted until its setup is done.
    worker = pods | {"tolerations": [{"operator": "Exists"}], "config": {"sources": {"pci": pci}}}
    given = dig(ours, "nodeFeatureDiscovery", "values", default={})
    return layered([{"master": central, "gc": central, "worker": worker}, given])


@dataclass(frozen=True)
class Discovery:
    client: Client
    helm: Helm
    voice: Voice
    # None means the upstream chart, and only in a first install: in an upgrade it would start drivers unasked.
    chart: str | None

    def provide(self, values: Obj, *, is_first_install: bool, dry_run: bool) -> None:
        """Installs discovery if the cluster lacks it. A failure is only a warning."""
        view = Snapshot.of_cluster(self.client)
        try:
            is_wanted = self.chart != NONE and dig(values, "nodeFeatureDiscovery", "enabled", default=True)
            if not is_wanted or has_labeled(view) or workers_in(view):
                return
            if not (self.chart or is_first_install):
                raise Problem("an upgrade does not add it unasked")
            if dry_run:
                self.voice.say(f"Release {NAME}/{NAME} would be installed, from {self.chart or CHART}.")
            else:
                self._install(self.chart or CHART, values)
        except (Problem, Unreadable) as error:
            self.voice.warn(
                f"node feature discovery is missing, so no GPU will be found: {str(error).rstrip('.')}. Run this again "
                f"with --nfd-chart {CHART}, or with a mirror of that"
            )

    def _install(self, chart: str, values: Obj) -> None:
        with (
            TemporaryDirectory(prefix="gpusteward-chart-") as folder,
            self.voice.progress(f"Installing release {NAME}"),
        ):
            if not (local := Path(chart)).exists():
                self.helm.run(
                    "pull", f"--destination={folder}", f"--version={VERSION}", "--", chart, seconds=_PULL_SECONDS
                )
                local = next(Path(folder).iterdir())
            # Its workers read the host, so the namespace must be privileged.
            provide(self.client, self.voice, NAME, PRIVILEGED, dig(values, "commonLabels", default={}), dry_run=False)
            with flags_for(values_for(values)) as flags:
                self.helm.run("upgrade", "--install", NAME, local.resolve(), f"--namespace={NAME}", *flags)
        self.voice.say(f"Release {NAME}/{NAME} is deployed.")
