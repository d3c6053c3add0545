"""Finds the operands that belong to a resource, and sets their owner references."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpusteward.fleet.namespaces import namespace_exists
from gpusteward.runtime.engine.actions import Action, Patch
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube import kinds
from gpusteward.runtime.kube.client import FIELD_MANAGER
from gpusteward.runtime.kube.kinds import RUNTIME_CLASS, Kind
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, kind_and_name, labels_of, name_of, owner_reference
from gpusteward.runtime.kube.source import Source, without_managed_fields
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.operands import marks

DEVICE_CLASS = Kind("resource.k8s.io/v1", "DeviceClass")
CLAIM_TEMPLATE = Kind("resource.k8s.io/v1", "ResourceClaimTemplate")
SERVICE_MONITOR = Kind("monitoring.coreos.com/v1", "ServiceMonitor")

# Workloads come first, so that a pod is never left running without its permissions when these are deleted in order.
_OF_A_DRIVER = (
    kinds.DAEMON_SET,
    kinds.CLUSTER_ROLE_BINDING,
    kinds.CLUSTER_ROLE,
    kinds.SERVICE_ACCOUNT,
    kinds.CONFIG_MAP,
)
_OF_A_STACK = (*_OF_A_DRIVER, kinds.ROLE_BINDING, kinds.ROLE, kinds.SERVICE, SERVICE_MONITOR)
OPERAND_KINDS = {
    kinds.CLUSTER_POLICY: (*_OF_A_STACK, RUNTIME_CLASS),
    kinds.GPU_CLUSTER: (kinds.DEPLOYMENT, *_OF_A_STACK, CLAIM_TEMPLATE, DEVICE_CLASS),
    kinds.NVIDIA_DRIVER: _OF_A_DRIVER,
}
_CLUSTER_SCOPED = (kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING, RUNTIME_CLASS, DEVICE_CLASS)

# The components that a running job needs have no owner reference. After a foreground deletion, which is Argo CD's
# default, the garbage collector would delete them whatever finalizers the owner has.
OWNERLESS = (*marks.PROTECTED, marks.RUNTIME_CLASSES, marks.COMPUTE_DOMAINS, marks.CONFIG)
_OUR_APPLY = (FIELD_MANAGER, "Apply")

# An object's kind and name: operands have one namespace, and a kind may be served in several versions.
Address = tuple[str, str]


def address_of(obj: Obj) -> Address:
    return obj["kind"], name_of(obj)


def component_of(obj: Obj) -> str:
    return labels_of(obj).get(marks.OPERAND, "")


def is_stable_driver(obj: Obj) -> bool:
    return marks.STABLE_DRIVER in labels_of(obj)


def is_main_driver(obj: Obj) -> bool:
    """Whether this is a DaemonSet with the driver that the spec asks for."""
    return obj["kind"] == kinds.DAEMON_SET.name and component_of(obj) == marks.DRIVER and not is_stable_driver(obj)


def keep_our_fields(obj: Obj) -> Obj:
    """`ourFields` is the set of fields that we have applied, or None in a dump that does not say."""
    entries = obj["metadata"].get("managedFields")
    ours = (e.get("fieldsV1") for e in entries or () if (e.get("manager"), e.get("operation")) == _OUR_APPLY)
    restored = {"restoredFields": entries} if any(map(is_restorer, entries or ())) else {}
    return without_managed_fields(obj) | {"ourFields": next(ours, {}) if entries else None} | restored


def is_restorer(entry: Obj) -> bool:
    """Whether this entry of `managedFields` shows that someone else, such as a backup tool, created the operand."""
    has_label = dig(entry, "fieldsV1", "f:metadata", "f:labels", f"f:{marks.OPERAND}") is not None
    return has_label and (entry.get("manager"), entry.get("operation")) != _OUR_APPLY


def source_of(kind: Kind, namespace: str, name: str | None = None) -> Source:
    """The operands of a kind or, with `name`, the object of that name, whoever owns it."""
    return Source(
        kind,
        None if kind in _CLUSTER_SCOPED else namespace,
        labels="" if name else marks.OPERAND,
        fields=f"metadata.name={name}" if name else "",
        keep=keep_our_fields,
        older_versions=kinds.OLDER_DRA_VERSIONS if kind.group == DEVICE_CLASS.group else (),
    )


def _by_owner(obj: Obj) -> list[str]:
    return [f"{labels_of(obj).get(marks.OWNER_KIND)}/{labels_of(obj).get(marks.DRIVER_POOL, '')}"]


@dataclass(frozen=True)
class OperandSet:
    """The operands of one NVIDIADriver, or of whichever ClusterPolicy or GPUCluster is active."""

    owner_kind: Kind
    pool: str
    namespace: str

    @classmethod
    def of(cls, owner: Obj, namespace: str) -> "OperandSet":
        kind = Kind.of(owner)
        return cls(kind, name_of(owner) if kind == kinds.NVIDIA_DRIVER else "", namespace)

    @classmethod
    def holding(cls, operand: Obj, namespace: str) -> "OperandSet":
        labels = labels_of(operand)
        return cls(Kind(API_VERSION, labels.get(marks.OWNER_KIND, "")), labels.get(marks.DRIVER_POOL, ""), namespace)

    @property
    def owner(self) -> str:
        """The owner, for messages."""
        return f"{self.owner_kind.name} {self.pool}" if self.pool else f"the {self.owner_kind.name}"

    def owners(self, view: View) -> list[Obj]:
        """The resources that these operands belong to, including any that are being deleted."""
        return [owner for owner in view.all(Source(self.owner_kind)) if OperandSet.of(owner, self.namespace) == self]

    def read(self, view: View) -> list[Obj]:
        return [obj for source in self._sources() for obj in view.select(source, _by_owner, self._group)]

    def fetch(self, view: View) -> list[Obj]:
        return [obj for source in self._sources() for obj in view.fetch(source) if self._group in _by_owner(obj)]

    def source_for(self, obj: Obj) -> Source:
        """A source for the object with this kind and name, whoever owns it."""
        (kind,) = (kind for kind in OPERAND_KINDS[self.owner_kind] if kind.name == obj["kind"])
        return source_of(kind, self.namespace, name_of(obj))

    @property
    def _group(self) -> str:
        return f"{self.owner_kind.name}/{self.pool}"

    def _sources(self) -> list[Source]:
        return [source_of(kind, self.namespace) for kind in OPERAND_KINDS[self.owner_kind]]


def other_namespaces(view: View, namespace: str) -> list[str]:
    """The other namespaces that contain our operands. We may not read them, so this goes by ClusterRoleBindings."""
    bindings = source_of(kinds.CLUSTER_ROLE_BINDING, namespace)
    return [
        found
        for found in view.groups(bindings, _by_subject_namespace)
        if found != namespace and namespace_exists(view, found)
    ]


def _by_subject_namespace(binding: Obj) -> list[str]:
    # Subjects that someone has edited are no longer among our fields.
    is_as_applied = "f:subjects" in binding["ourFields"] if binding["ourFields"] else was_created_by_us(binding)
    subjects = (binding.get("subjects") or ()) if is_as_applied else ()
    return [subject["namespace"] for subject in subjects if "namespace" in subject]


def was_created_by_us(obj: Obj) -> bool:
    """Whether we created the object. False for someone's copy of an operand, which has our labels but another name."""
    is_named = annotations_of(obj).get(marks.MADE_AS) == kind_and_name(obj)
    return is_named or obj["ourFields"] is None or bool(obj["ourFields"])


def references(obj: Obj, owners: Sequence[Obj]) -> list[Obj]:
    """The owner references that an operand should have. The first of `owners` is the active one.

    The others are named too, so that the garbage collector deletes nothing when the active one is deleted.
    """
    if component_of(obj) in OWNERLESS:
        return []
    return [owner_reference(owner) | {"controller": owner is owners[0]} for owner in owners]


def our_references(obj: Obj) -> list[Obj]:
    return [ref for ref in dig(obj, "metadata", "ownerReferences", default=()) if ref["apiVersion"] == API_VERSION]


def was_orphaned(obj: Obj) -> bool:
    return was_created_by_us(obj) and component_of(obj) not in OWNERLESS and not our_references(obj)


def hand_to(obj: Obj, owners: Sequence[Obj]) -> list[Action]:
    ours, wanted = our_references(obj), references(obj, owners)
    if not was_created_by_us(obj) or _by_uid(ours) == _by_uid(wanted):
        return []
    others = [ref for ref in dig(obj, "metadata", "ownerReferences", default=()) if ref not in ours]
    why = f"it belongs to {owners[0]['kind']} {name_of(owners[0])}" if wanted else "no garbage collector may take it"
    return [Patch(obj, f"{why}; no pod restarts", {"metadata": {"ownerReferences": others + wanted}})]


def _by_uid(refs: Sequence[Obj]) -> dict[str, bool]:
    return {ref["uid"]: ref.get("controller", False) for ref in refs}
