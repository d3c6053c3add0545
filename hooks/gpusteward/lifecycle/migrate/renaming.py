"""Keeps the driver pods of an NVIDIADriver that was deleted and recreated.

NVIDIA's operator names a driver's DaemonSet by the resource's UID, and deletes one of any other name with all its pods.
So we move the running pods to a DaemonSet of the new name, which has no owner. The operator adopts that DaemonSet if it
has the expected name. If not, the operator leaves it alone, and its own pods wait until the old ones are deleted.
"""

from copy import deepcopy

from gpusteward.fleet.operating_systems import KERNEL
from gpusteward.lifecycle.migrate import nvidia_release
from gpusteward.lifecycle.migrate.record import MigrationRecord, Rename, write_record
from gpusteward.lifecycle.migrate.revisions import (
    is_observed,
    mark_current,
    pods_selected_by,
    revisions_of,
    revisions_selected_by,
)
from gpusteward.lifecycle.migrate.stages import Due
from gpusteward.runtime.engine.actions import Action, Create, Delete, Patch
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube import kinds
from gpusteward.runtime.kube.objects import Obj, dig, is_deleting, kind_and_name, name_of, uid_of
from gpusteward.runtime.kube.source import Source

_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
_LONGEST_NAME = 63


def name_under(driver: Obj, daemonset: Obj) -> str:
    """What NVIDIA's operator calls this DaemonSet when the NVIDIADriver has its present UID."""
    kernel = dig(daemonset, "spec", "template", "spec", "nodeSelector", KERNEL)
    text = f"{uid_of(driver)}-{kernel}" if dig(driver, "spec", "usePrecompiled") else uid_of(driver)
    # FNV-1a of 32 bits, with its decimal digits spelled as Kubernetes spells a revision's hash.
    number = 0x811C9DC5
    for byte in text.encode():
        number = (number ^ byte) * 0x01000193 % 2**32
    suffix = "".join(_ALPHABET[ord(digit) % len(_ALPHABET)] for digit in str(number))
    return f"{name_of(daemonset).rpartition('-')[0][: _LONGEST_NAME - len(suffix) - 1]}-{suffix}"


def is_recreated_driver(record: MigrationRecord, resource: Obj) -> bool:
    """Whether this is an NVIDIADriver whose UID differs from the recorded one, or was not recorded."""
    return resource["kind"] == kinds.VENDOR_DRIVER.name and record.uids.get(kind_and_name(resource)) != uid_of(resource)


def rename_next(view: View, namespace: str, record: MigrationRecord) -> Due:
    """Renames one DaemonSet at a time. The record keeps its manifest while neither the old nor the new one exists."""
    daemonsets = {name_of(one): one for one in view.all(Source(kinds.DAEMON_SET, record.namespace))}
    if record.rename:
        return _continue_rename(view, record.rename, daemonsets) or write_record(view, namespace, _renamed(record))
    drivers = {kind_and_name(one): one for one in nvidia_release.resources_in(view) if is_recreated_driver(record, one)}
    for name, old in daemonsets.items():
        driver = drivers.get(record.owners.get(kind_and_name(old), ""))
        if driver and (new_name := name_under(driver, old)) not in daemonsets:
            if not is_observed(old) or not (revisions := revisions_of(view, old)):
                return f"Kubernetes to observe the DaemonSet {name}"
            rename = Rename(old=name, revision=list(revisions)[-1], manifest=_with_name(new_name, old))
            return write_record(view, namespace, record.model_copy(update={"rename": rename}))
    return []


def _with_name(name: str, daemonset: Obj) -> Obj:
    manifest = deepcopy(nvidia_release.as_manifest(daemonset, "spec"))
    metadata, spec = manifest["metadata"], manifest["spec"]
    metadata["name"] = name
    # The API server's own note of the template's generation, which a new DaemonSet counts from 1.
    metadata.get("annotations", {}).pop("deprecated.daemonset.template.generation", None)
    for labels in (metadata["labels"], spec["selector"]["matchLabels"], spec["template"]["metadata"]["labels"]):
        labels["app"] = name
    return manifest


def _continue_rename(view: View, rename: Rename, daemonsets: dict[str, Obj]) -> Due:
    name = name_of(rename.manifest)
    if old := daemonsets.get(rename.old):
        why = f"its pods go on running under {name}"
        return f"the DaemonSet {rename.old} to go" if is_deleting(old) else [Delete(old, why, orphan=True)]
    if new := daemonsets.get(name):
        return mark_current(view, new, lambda revision, _: revision == rename.revision)
    old = _with_name(rename.old, rename.manifest)
    label = {"metadata": {"labels": {"app": name}}}
    left: list[Action] = [
        *(Patch(pod.identity(), f"it goes to the DaemonSet {name}", label) for pod in pods_selected_by(view, old)),
        *(Delete(one, "its DaemonSet has gone") for one in revisions_selected_by(view, old)),
    ]
    return left or [Create(rename.manifest, "NVIDIA's operator looks for this name now")]


def _renamed(record: MigrationRecord) -> MigrationRecord:
    assert record.rename
    old, new = record.rename.old, name_of(record.rename.manifest)
    addresses = {f"{kinds.DAEMON_SET.name}/{old}": kind_and_name(record.rename.manifest)}
    changes = {
        "owners": {addresses.get(address, address): owner for address, owner in record.owners.items()},
        "daemonsets": {new if name == old else name: before for name, before in record.daemonsets.items()},
        "rename": None,
    }
    return record.model_copy(update=changes)
