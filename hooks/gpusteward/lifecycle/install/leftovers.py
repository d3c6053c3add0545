"""Finds the main chart's objects, and deletes those that are no longer declared and that the installer has missed.

A new installer does not know what an earlier one created, and Helm forgets what a failed revision added.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from gpusteward.lifecycle.helm.marks import is_kept, owner_of
from gpusteward.lifecycle.install.managers import HookRun, known_writers
from gpusteward.runtime.kube import kinds
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import Kind, Ref
from gpusteward.runtime.kube.objects import (
    ARGO_TRACKING,
    Obj,
    annotations_of,
    is_deleting,
    key_of,
    kind_and_name,
    uid_of,
)
from gpusteward_render.crds import SYNC_OPTIONS
from gpusteward_render.operands.marks import MADE_AS

ADMISSION_KINDS = (kinds.ADMISSION_POLICY, kinds.ADMISSION_POLICY_BINDING)
# These decide what runs on the nodes, so one is deleted only once the resource that replaces it exists.
STACK_KINDS = (kinds.CLUSTER_POLICY, kinds.GPU_CLUSTER, kinds.NVIDIA_DRIVER, kinds.NODE_SETUP)
_RESOURCE_KINDS = (kinds.RECOVERY_PLAN, *STACK_KINDS)
_OTHER_KINDS = {
    kind.name: kind
    for kind in (
        *(kinds.SERVICE_ACCOUNT, kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING, kinds.ROLE, kinds.ROLE_BINDING),
        *(kinds.DEPLOYMENT, kinds.CRON_JOB, kinds.DAEMON_SET, kinds.POD_DISRUPTION_BUDGET),
        *(kinds.SERVICE, kinds.CONFIG_MAP, Kind("v1", "ResourceQuota"), Kind("networking.k8s.io/v1", "NetworkPolicy")),
        *(Kind("monitoring.coreos.com/v1", name) for name in ("ServiceMonitor", "PrometheusRule")),
        *ADMISSION_KINDS,
    )
}


@dataclass(frozen=True)
class ChartObjects:
    """The main chart's objects in the cluster. Each name below is KIND/NAME or KIND/NAMESPACE/NAME."""

    client: Client
    release: str
    declared: Collection[str]
    # The objects that the chart would create with other values, apart from our own resources.
    undeclared: Collection[str] = ()

    def is_declared(self, obj: Obj) -> bool:
        return f"{obj['kind']}/{key_of(obj)}" in self.declared

    def all(self) -> Iterator[Obj]:
        """Recovery plans come first, since a stale approval is the most dangerous thing to leave behind."""
        for kind in _RESOURCE_KINDS:
            yield from self.of_kind(kind)
        named = {(text.partition("/")[0], text.rpartition("/")[2]) for text in (*self.declared, *self.undeclared)}
        for kind_name, name in sorted(named):
            if kind_name in _OTHER_KINDS:
                yield from self.of_kind(_OTHER_KINDS[kind_name], name)

    def of_kind(self, kind: Kind, name: str = "") -> list[Obj]:
        """The chart's objects of a kind, in every namespace. RBAC may allow the list only with a `name`."""
        # No instance label in the selector: a cluster has one release of ours, and Argo CD may overwrite that label.
        labels = "app.kubernetes.io/name=gpusteward,app.kubernetes.io/managed-by=Helm"
        try:
            return list(self.client.items(kind, labels=labels, fields=f"metadata.name={name}" if name else ""))
        except ApiError as error:
            if error.code != 404:
                raise
            return []

    def again(self, ref: Ref) -> Obj | None:
        return next((obj for obj in self.of_kind(ref.kind, ref.name) if Ref.of(obj) == ref), None)

    def delete_if_left_behind(self, obj: Obj, hook: HookRun, say: Callable[[str], None]) -> None:
        if not self.is_declared(obj) and is_left_behind(obj, hook, self.release):
            self.client.delete(Ref.of(obj), uid=uid_of(obj))
            say(f"{Ref.of(obj)}: deleted, since it is no longer declared and the installer does not know of it")


def is_left_behind(undeclared: Obj, hook: HookRun, release: str) -> bool:
    marks = annotations_of(undeclared)
    is_protected = is_kept(undeclared) or "Prune=" in marks.get(SYNC_OPTIONS, "")
    # A resource that someone has copied under another name keeps our labels.
    is_ours = Kind.of(undeclared) not in _RESOURCE_KINDS or marks.get(MADE_AS) == kind_and_name(undeclared)
    belongs_to_another = (owner := owner_of(undeclared)) is not None and owner.name != release
    return (
        is_ours
        and not (is_protected or belongs_to_another or is_deleting(undeclared))
        and _is_forgotten(undeclared, hook)
    )


def _is_forgotten(undeclared: Obj, hook: HookRun) -> bool:
    """Whether an installer created the object, and the running installer will not delete it."""
    writers = known_writers(undeclared)
    if hook.installer.manager not in writers:
        return bool(writers)
    # Helm forgets what only a failed revision had, and Argo CD what a failed first sync has not marked.
    is_unmarked = hook.marks_objects and ARGO_TRACKING not in annotations_of(undeclared)
    return Kind.of(undeclared) in _RESOURCE_KINDS and (not hook.installer.is_argo_cd or is_unmarked)
