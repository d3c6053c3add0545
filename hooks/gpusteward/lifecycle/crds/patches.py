"""The patches that update a CRD: first its content, then its owner and field managers."""

from gpusteward.lifecycle.helm.flux import FLUX_NAME, FLUX_NAMESPACE, KUSTOMIZATION_LABELS
from gpusteward.lifecycle.helm.marks import (
    HELM,
    LAST_APPLIED,
    MANAGED_BY,
    OWNERSHIP_MARKS,
    RELEASE_NAME,
    RELEASE_NAMESPACE,
    owner_of,
)
from gpusteward.lifecycle.helm.state import ReleaseId
from gpusteward.runtime.kube.client import FIELD_MANAGER
from gpusteward.runtime.kube.fieldsets import FieldPath, fields_v1, paths_of
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, labels_of
from gpusteward.runtime.kube.patches import difference, merged
from gpusteward_render.crds import KEEP, KEEP_ANNOTATIONS, SYNC_OPTIONS

_CA_BUNDLE = ("conversion", "webhook", "clientConfig", "caBundle")
# Flux prunes what carries its labels, and kubectl would compute its next apply from a stale copy.
_TRACES_OF_EARLIER_WRITERS = {
    "labels": (FLUX_NAME, FLUX_NAMESPACE, *KUSTOMIZATION_LABELS),
    "annotations": (LAST_APPLIED,),
}


def content_of(crd: Obj) -> Obj:
    """The spec, labels and annotations, without Helm's ownership marks."""
    parts = {"labels": labels_of(crd), "annotations": annotations_of(crd)}
    metadata = {
        part: {key: value for key, value in found.items() if key not in OWNERSHIP_MARKS}
        for part, found in parts.items()
    }
    return {"metadata": metadata, "spec": crd["spec"]}


def content_patch(live: Obj, wanted: Obj) -> Obj:
    """Gives the CRD the wanted spec and the keep policy. Other people's labels and annotations stay."""
    spec = {"conversion": {"strategy": "None"}} | wanted["spec"]
    # An injector fills in the CA of a conversion webhook, and without it no object could be read.
    if dig(spec, *_CA_BUNDLE[:-1]) and not dig(spec, *_CA_BUNDLE) and (bundle := dig(live["spec"], *_CA_BUNDLE)):
        spec = merged(spec, {"conversion": {"webhook": {"clientConfig": {"caBundle": bundle}}}})
    before = content_of(live)
    metadata = merged(before["metadata"], {"annotations": _keep_policy(live) if _is_to_keep(wanted) else {}})
    return difference(before, {"metadata": merged(metadata, content_of(wanted)["metadata"]), "spec": spec})


def marks_patch(live: Obj, release: ReleaseId | None) -> Obj:
    if release is None:
        return {}
    before = {"labels": labels_of(live), "annotations": annotations_of(live)}
    after = merged(before, marks_of(release))
    if owner_of(live) != release:
        after = merged(after, {part: dict.fromkeys(keys) for part, keys in _TRACES_OF_EARLIER_WRITERS.items()})
    return difference({"metadata": before}, {"metadata": after})


def marks_of(release: ReleaseId) -> Obj:
    annotations = {RELEASE_NAME: release.name, RELEASE_NAMESPACE: release.namespace}
    return {"labels": {MANAGED_BY: "Helm"}, "annotations": annotations}


def managers_patch(live: Obj, wanted: Obj, release: ReleaseId | None) -> Obj:
    """Makes Helm's server-side apply the only manager of what a chart sets, so that no later change conflicts.

    The other fields stay with their managers. If Helm owned them, its next apply would remove them. For the same
    reason, Helm stops owning a keep policy that an earlier release set and this chart does not set.
    """
    unset = KEEP_ANNOTATIONS.keys() - annotations_of(wanted).keys() if _is_to_keep(wanted) else ()
    not_for_helm = {("f:metadata", "f:annotations", f"f:{key}") for key in unset}
    entries, for_helm, has_other_manager = [], set(), False
    for entry in live["metadata"].get("managedFields") or ():
        paths = paths_of(entry)
        if entry.get("manager") == HELM and paths & not_for_helm:
            paths, has_other_manager = paths - not_for_helm, True
        is_helms_apply = (entry.get("manager"), entry["operation"]) == (HELM, "Apply")
        moving = set() if entry.get("subresource") else {path for path in paths if _is_for_helm(path, wanted)}
        has_other_manager |= (
            bool(moving) and not is_helms_apply and _would_conflict(entry.get("manager"), live, release)
        )
        for_helm |= paths if is_helms_apply else moving
        if not is_helms_apply and paths - moving:
            entries.append(entry | {"fieldsV1": fields_v1(paths - moving)})
    helm = {"manager": HELM, "operation": "Apply", "apiVersion": live["apiVersion"], "fieldsType": "FieldsV1"}
    if release and not live["metadata"].get("managedFields"):
        # With no entry at all, the first apply would find every field owned by `before-first-apply`.
        for_helm, has_other_manager = {("f:spec", "f:versions")}, True
    entries.append(helm | {"fieldsV1": fields_v1(for_helm)})
    return {"metadata": {"managedFields": entries}} if has_other_manager else {}


def _would_conflict(manager: str | None, live: Obj, release: ReleaseId | None) -> bool:
    if release is None:
        # The owner stays, so only our own write is handed to Helm. Argo CD, say, would take its fields again anyway.
        return manager == FIELD_MANAGER
    # Helm 4 takes over by itself what Helm 3 wrote for the same release.
    return manager != HELM or owner_of(live) != release


def _is_to_keep(wanted: Obj) -> bool:
    return annotations_of(wanted).get(KEEP) != "false"


def _keep_policy(live: Obj) -> Obj:
    options = [option.strip() for option in annotations_of(live).get(SYNC_OPTIONS, "").split(",")]
    others = [option for option in options if option and not option.startswith(("Prune=", "Delete="))]
    return {**KEEP_ANNOTATIONS, SYNC_OPTIONS: ",".join([*others, KEEP_ANNOTATIONS[SYNC_OPTIONS]]), KEEP: None}


def _is_for_helm(path: FieldPath, wanted: Obj) -> bool:
    match tuple(step.removeprefix("f:") for step in path):
        case ("spec", *rest):
            return tuple(rest) != _CA_BUNDLE or bool(dig(wanted["spec"], *_CA_BUNDLE))
        case ("metadata", "labels" | "annotations" as part, key):
            return key not in OWNERSHIP_MARKS and key in dig(wanted, "metadata", part, default={})
    return False
