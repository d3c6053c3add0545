"""How a live object differs from the wanted one, in the fields that we own. A stored hash alone is never trusted."""

import difflib
import hashlib
import json
from dataclasses import dataclass
from typing import Any

from gpusteward.runtime.kube.objects import Obj, dig, pick
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.documents import dump_yaml
from gpusteward_render.operands.marks import REVISION
from gpusteward_render.quantities import is_same_amount

# An annotation with the inputs of the rendering. It is long, so diffs leave it out.
RENDERED_FROM = "gpusteward.dev/rendered-from"
# An annotation with a hash of the pod template that we last applied.
APPLIED = "gpusteward.dev/applied-template"

# The lists that server-side apply merges item by item, with the field that names an item.
_MERGED_BY = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets"), "name"),
    **dict.fromkeys(("resourceClaims", "claims"), "name"),
    "volumeMounts": "mountPath",
}
# Server-side apply replaces these maps whole, as it does every other list, so an added key is an edit.
_ATOMIC_MAPS = ("nodeSelector", "selector")
# In these maps an empty value still counts.
_TEXT_MAPS = ("labels", "annotations", "matchLabels", "data", *_ATOMIC_MAPS)


@dataclass(frozen=True)
class OperandDiff:
    before: Obj
    after: Obj

    @property
    def changes_pods(self) -> bool:
        return bool(dig(self.before, "spec", "template") != dig(self.after, "spec", "template"))

    def diff(self) -> str:
        shown = (
            _as_stored(merged(obj, {"metadata": {"annotations": {RENDERED_FROM: None, REVISION: None}}}))
            for obj in (self.before, self.after)
        )
        before, after = (dump_yaml(obj).splitlines() for obj in shown)
        return "\n".join(difflib.unified_diff(before, after, "live", "wanted", lineterm=""))


def drift(live: Obj, wanted: Obj) -> OperandDiff | None:
    """The difference, or None.

    `live` has `ourFields`, which distinguishes a field that we no longer want from a field that someone else has set.
    """
    ours = live["ourFields"]
    seen = _project(live, wanted, ours or {}, "", ours is None)
    seen["metadata"].pop("ownerReferences", None)
    if APPLIED in (annotations := seen["metadata"].get("annotations", {})):
        seen["metadata"]["annotations"] = {key: value for key, value in annotations.items() if key != APPLIED}
    if has_our_template(live, wanted):
        seen["spec"]["template"] = wanted["spec"]["template"]
    if seen == wanted:
        return None
    before, after = _as_stored(seen), _as_stored(wanted)
    return None if before == after else OperandDiff(before, after)


def with_template_hash(wanted: Obj) -> Obj:
    """The object with the hash of its pod template in an annotation."""
    digest = _digest_of(wanted)
    return wanted | {"metadata": merged(wanted["metadata"], {"annotations": {APPLIED: digest}})} if digest else wanted


def has_our_template(live: Obj, wanted: Obj) -> bool:
    """Whether we last applied this template, and still own all its fields.

    Any difference then comes from an admission webhook, since an edit would have taken the field from us.
    """
    is_latest = dig(live, "metadata", "annotations", APPLIED, default="-") == _digest_of(wanted)
    ours = dig(live["ourFields"], "f:spec", "f:template")
    return bool(is_latest and ours) and _owns(_as_stored(wanted["spec"]["template"]), ours, "")


def _digest_of(wanted: Obj) -> str:
    template = dig(wanted, "spec", "template") if wanted.get("kind") in ("DaemonSet", "Deployment") else None
    return hashlib.sha256(json.dumps(template, sort_keys=True).encode()).hexdigest()[:16] if template else ""


def _owns(value: Any, ours: Obj | None, field: str) -> bool:
    if not ours:
        return ours is not None
    if isinstance(value, dict):
        return all(_owns(child, ours.get(f"f:{key}"), key) for key, child in value.items())
    if isinstance(value, list) and (name := _key_of_items(value, field)):
        items = {json.loads(key[2:])[name]: fields for key, fields in ours.items() if key.startswith("k:")}
        return all(_owns(item, items.get(item[name]), "") for item in value)
    return True


def as_applied(live: Obj, like: Obj | None = None) -> Obj:
    """What we last applied to an object, with the live values of any other fields that `like` has."""
    metadata = pick(live["metadata"], "name", "namespace", "uid")
    if (ours := live["ourFields"]) is None:
        return pick(live, "apiVersion", "kind", "spec") | {"metadata": metadata | pick(live["metadata"], *_TEXT_MAPS)}
    applied: Obj = merged(_project(live, like or {}, ours, "", False), {"metadata": {"annotations": {APPLIED: None}}})
    return applied | pick(live, "apiVersion", "kind") | {"metadata": pick(applied["metadata"], *_TEXT_MAPS) | metadata}


def _project(live: Any, wanted: Any, ours: Obj, field: str, is_guess: bool) -> Any:
    """The part of `live` that an apply of `wanted` would set or remove."""
    if isinstance(live, dict) and field not in _ATOMIC_MAPS and (isinstance(wanted, dict) or ours):
        wanted = wanted or {}
        keys = dict.fromkeys([*wanted, *(key[2:] for key in ours if key.startswith("f:"))])
        if field in ("requests", "limits"):
            live = {key: wanted[key] if is_same_amount(v, wanted.get(key)) else v for key, v in live.items()}
        return {k: _project(live[k], wanted.get(k), ours.get(f"f:{k}", {}), k, is_guess) for k in keys if k in live}
    if isinstance(live, list) and (name := _key_of_items(live, field)):
        items = {item[name]: item for item in live}
        wanted_items = {item[name]: item for item in wanted or ()}
        our_items = {json.loads(key[2:])[name]: fields for key, fields in ours.items() if key.startswith("k:")}
        # Where a dump does not say who set an item, it is most likely ours.
        keys = dict.fromkeys([*wanted_items, *(items if is_guess else our_items)])
        return [_project(items[k], wanted_items.get(k), our_items.get(k, {}), "", is_guess) for k in keys if k in items]
    # The API server sorts keys, which would show in a diff.
    return wanted if live == wanted else live


def _as_stored(value: Any, field: str = "") -> Any:
    """The value without its empty fields, which the API server leaves out."""
    if isinstance(value, list):
        return [_as_stored(item) for item in value]
    if not isinstance(value, dict) or field in _TEXT_MAPS:
        return value
    fields = ((key, _as_stored(child, key)) for key, child in value.items())
    return {k: v for k, v in fields if v not in ("", [], {}, None) and (k, v) != ("initialDelaySeconds", 0)}


def fields_of(applied: Any, field: str = "") -> Obj:
    """What the API server would record as `ourFields`, as far as a drift depends on it."""
    if isinstance(applied, dict):
        return {f"f:{key}": fields_of(value, key) for key, value in applied.items()}
    if isinstance(applied, list) and (name := _key_of_items(applied, field)):
        return {f"k:{json.dumps({name: item[name]})}": fields_of(item) for item in applied}
    return {}


def _key_of_items(items: list[Any], field: str) -> str | None:
    if field == "ports":
        return "port" if any("port" in item for item in items) else "containerPort"
    return _MERGED_BY.get(field)
