"""The release that is being uninstalled, and which of our resources are deleted with it."""

from dataclasses import dataclass

from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, GPU_CLUSTER, NODE_SETUP, NVIDIA_DRIVER, RECOVERY_PLAN, Kind
from gpusteward.runtime.kube.objects import Obj, is_deleting, kind_and_name
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings

# The kinds that carry our finalizer.
KINDS = (CLUSTER_POLICY, GPU_CLUSTER, NVIDIA_DRIVER, RECOVERY_PLAN, NODE_SETUP)


@dataclass(frozen=True)
class UninstallTarget:
    name: str
    # The name of the Deployment or CronJob. The names of the hook Jobs start with it.
    controller: str
    # `Kind/name` of each resource in the chart's manifest. Labels would not do: people copy them.
    resources: frozenset[str]
    keep_node_labels: bool
    settings: Settings

    @property
    def selector(self) -> str:
        return f"app.kubernetes.io/name=gpusteward,app.kubernetes.io/instance={self.name}"

    def includes(self, resource: Obj) -> bool:
        return kind_and_name(resource) in self.resources or is_deleting(resource)

    def leaving(self, view: View, *kinds: Kind) -> list[Obj]:
        return [obj for kind in kinds for obj in view.all(Source(kind)) if self.includes(obj)]

    def staying(self, view: View, *kinds: Kind) -> list[Obj]:
        return [obj for kind in kinds for obj in view.all(Source(kind)) if not self.includes(obj)]
