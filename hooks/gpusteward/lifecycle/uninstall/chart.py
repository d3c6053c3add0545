"""Does what `helm uninstall --no-hooks` would, under any installer and in any state of the release."""

from collections.abc import Sequence

from gpusteward.controllers.operands.owned import SERVICE_MONITOR
from gpusteward.fleet.pods import Pod
from gpusteward.lifecycle.helm.records import HelmRecord
from gpusteward.lifecycle.uninstall.release import KINDS, UninstallTarget
from gpusteward.runtime.engine.actions import Action, Delete
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube import kinds
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj, is_deleting, name_of
from gpusteward.runtime.kube.source import Source

# The chart creates these kinds in the release's namespace and in the operand namespace.
_BESIDE_THE_OPERANDS = (kinds.DAEMON_SET, kinds.CONFIG_MAP, Kind("v1", "ResourceQuota"))
AT_HOME = (
    kinds.DEPLOYMENT,
    kinds.CRON_JOB,
    kinds.JOB,
    kinds.POD,
    kinds.SERVICE,
    *_BESIDE_THE_OPERANDS,
    kinds.POD_DISRUPTION_BUDGET,
    Kind("networking.k8s.io/v1", "NetworkPolicy"),
    SERVICE_MONITOR,
    Kind(SERVICE_MONITOR.api_version, "PrometheusRule"),
    kinds.SERVICE_ACCOUNT,
)
# The ClusterRoleBinding is deleted last, since a second run finds the release by it.
ANYWHERE = (
    kinds.ADMISSION_POLICY_BINDING,
    kinds.ADMISSION_POLICY,
    kinds.ROLE_BINDING,
    kinds.ROLE,
    kinds.CLUSTER_ROLE,
    kinds.CLUSTER_ROLE_BINDING,
)


def objects_of(release: UninstallTarget, view: View, *, only_at_home: bool = False) -> list[Obj]:
    home = [Source(kind, release.settings.namespace, release.selector, metadata_only=True) for kind in AT_HOME]
    rest = [Source(kind, labels=release.selector, metadata_only=True) for kind in ANYWHERE]
    if (operands := release.settings.operand_namespace) != release.settings.namespace:
        beside = (*_BESIDE_THE_OPERANDS, kinds.SERVICE_ACCOUNT)
        rest[:0] = [Source(kind, operands, release.selector, metadata_only=True) for kind in beside]
    found = (obj for source in (home if only_at_home else home + rest) for obj in view.all(source))
    resources = [] if only_at_home else release.leaving(view, *KINDS)
    named = (obj for obj in found if name_of(obj).startswith(("gpusteward", release.controller)))
    return [*resources, *(obj for obj in named if obj["kind"] != kinds.POD.name or not Pod.of(obj).controller)]


def remove_objects(objects: Sequence[Obj]) -> list[Action]:
    return [Delete(obj, "it belongs to the chart") for obj in objects if not is_deleting(obj)]


def remove_records(view: View, records: Sequence[HelmRecord]) -> list[Action]:
    refs = [record.ref for record in sorted(records, key=lambda record: record.revision)]
    sources = (Source(ref.kind, ref.namespace, fields=f"metadata.name={ref.name}", metadata_only=True) for ref in refs)
    return [Delete(obj, "its release is uninstalled") for source in sources for obj in view.all(source)]
