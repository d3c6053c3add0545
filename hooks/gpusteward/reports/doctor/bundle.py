"""What a bug report needs, as a dump. It has no Secret, environment value, argument or container output."""

import json
import re
from collections.abc import Iterator
from typing import Any

from gpusteward.controllers.operands.drift import RENDERED_FROM
from gpusteward.controllers.operands.owned import OPERAND_KINDS, source_of
from gpusteward.disruption import ledger
from gpusteward.disruption.rollout.revisions import RolloutRecord
from gpusteward.disruption.rollout.storage import COPY, ROLLOUTS
from gpusteward.reports.doctor.context import CheckContext
from gpusteward.reports.review.masking.mask import Mask, pseudonym
from gpusteward.reports.review.masking.names import HIDDEN
from gpusteward.runtime.engine.view import Unreadable
from gpusteward.runtime.kube import kinds
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj, dig, labels_of, pick
from gpusteward.runtime.kube.source import Source
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.api.registry import definitions
from gpusteward_render.errors import InputError

_EVERYWHERE = (kinds.NODE, kinds.NAMESPACE, kinds.POD_DISRUPTION_BUDGET, kinds.RESOURCE_SLICE, kinds.RESOURCE_CLAIM)
_IN_OUR_NAMESPACES = (
    kinds.JOB,
    kinds.CRON_JOB,
    kinds.DEPLOYMENT,
    kinds.CONTROLLER_REVISION,
    Kind("v1", "ResourceQuota"),
    kinds.LEASE,
)
# These fields are dropped at any depth, since people put credentials into each of them.
_DROPPED = {"managedFields", "args", "command", "httpHeaders", "comment", "probeFailures", "opaque", "images"}
_KEPT_ANNOTATIONS = ("gpusteward.dev/", "nvidia.com/", "meta.helm.sh/", "helm.sh/", "kubernetes.io/config.mirror")
_DROPPED_ANNOTATIONS = (RENDERED_FROM, COPY)
# Kubernetes' hashes of a pod template, which are also part of names, and the form of our own hashes.
_HASH_LABELS = ("controller-revision-hash", "pod-template-hash")
_OUR_HASH = re.compile(r"(?<![-\w])(?!\d+\b)(?:[0-9a-f]{16}|[0-9a-f]{12}|[0-9a-f]{10})(?![-\w])")


def bundle_of(context: CheckContext, mask: Mask) -> tuple[list[Obj], list[str]]:
    """The objects of the bundle, and a message for each kind that could not be read."""
    objects, unread = dict[str, Obj](), []
    for source in _sources(context):
        try:
            found = context.view.all(source)
        except Unreadable as error:
            unread.append(mask.message(str(error)))
            continue
        objects |= {obj["metadata"]["uid"]: obj for obj in found if _matters(obj)}
    # An Event may quote what is dropped here.
    mask.learn(*(pick(obj, "spec", "data") for obj in objects.values()))
    kept = [mask.data(_scrubbed(obj, mask), lambda secret: HIDDEN) for obj in objects.values()]
    # `plan -f` compares our hashes with its own, so those change only if one of our specs has a secret.
    ours = Mask(*(obj.get("spec") for obj in objects.values() if _is_ours(obj)))
    return _with_other_hashes(kept, ours_too=bool(ours.secrets)) if mask.secrets else kept, unread


def _with_other_hashes(objects: list[Obj], *, ours_too: bool) -> list[Obj]:
    """Replaces the hashes of specs and templates, against which a guess could be tested. Equal ones stay equal."""
    hashes = {
        labels_of(obj)[key].rpartition("-")[2] for obj in objects for key in _HASH_LABELS if key in labels_of(obj)
    }
    text = json.dumps(objects)
    if ours_too:
        text = _OUR_HASH.sub(lambda found: found[0] if found[0] in hashes else pseudonym(found[0]), text)
    text = re.sub(r'(?<=[-"])\w{6,10}(?=[-"\\ ])', lambda m: pseudonym(m[0]) if m[0] in hashes else m[0], text)
    return list(json.loads(text))


def _sources(context: CheckContext) -> Iterator[Source]:
    yield from (Source(Kind(API_VERSION, kind)) for kind in definitions())
    yield from (Source(kind) for kind in (*_EVERYWHERE, kinds.POD))
    yield from (Source(kind, metadata_only=True) for kind in (kinds.VENDOR_CLUSTER_POLICY, kinds.VENDOR_GPU_CLUSTER))
    yield Source(kinds.EVENT, fields="type=Warning")
    yield Source(kinds.CONFIG_MAP, context.namespace, fields=f"metadata.name={ledger.NAME}")
    yield from (
        Source(kind, name) for name in {context.namespace, context.operand_namespace} for kind in _IN_OUR_NAMESPACES
    )
    for kind in sorted({kind for some in OPERAND_KINDS.values() for kind in some}, key=str):
        operands = source_of(kind, context.operand_namespace)
        yield Source(kind, operands.namespace, operands.labels, older_versions=operands.older_versions)


def _is_ours(obj: Obj) -> bool:
    return obj["apiVersion"] == API_VERSION or any(key.startswith("gpusteward.dev/") for key in labels_of(obj))


def _matters(obj: Obj) -> bool:
    """False for other people's pods that have succeeded. They explain nothing, and there may be many."""
    return obj["kind"] != kinds.POD.name or _is_ours(obj) or dig(obj, "status", "phase") != "Succeeded"


def _without_work(text: str) -> str:
    """A rollout's record has parts of a spec, with their commands and variables."""
    try:
        record = RolloutRecord.read(text)
    except InputError:
        return HIDDEN
    stable, candidate = (revision and revision.but(work={}) for revision in (record.stable, record.candidate))
    return record.but(stable=stable, candidate=candidate).stored()


def _scrubbed(value: Any, mask: Mask, field: str = "") -> Any:
    if isinstance(value, str) and field in ("message", "stateMessage", "note"):
        return mask.message(value)
    if isinstance(value, str) and field.startswith(f"{ROLLOUTS}."):
        return _without_work(value)
    if isinstance(value, list):
        return [_scrubbed(item, mask, field) for item in value]
    if not isinstance(value, dict):
        return value
    if field == "annotations":
        return {
            key: text
            for key, text in value.items()
            if key.startswith(_KEPT_ANNOTATIONS) and key not in _DROPPED_ANNOTATIONS
        }
    # A probe's Event quotes its output, as the state of a container does.
    hidden = {"env": "value", "terminated": "message"}.get(
        field, "message" if value.get("reason") == "Unhealthy" else ""
    )
    scrubbed = {key: _scrubbed(item, mask, key) for key, item in value.items() if key not in _DROPPED and key != hidden}
    return scrubbed | ({"command": [HIDDEN]} if "command" in value else {})
