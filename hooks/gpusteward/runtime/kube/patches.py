"""JSON merge patches (RFC 7386)."""

from typing import Any

from gpusteward.runtime.kube.objects import Obj


def difference(old: Obj, new: Obj) -> Obj:
    """The smallest patch that turns `old` into `new`; empty if they are equal."""
    patch: Obj = dict.fromkeys(key for key in old if key not in new)
    for key, value in new.items():
        before = old.get(key)
        if before != value:
            patch[key] = difference(before, value) if isinstance(before, dict) and isinstance(value, dict) else value
    return patch


def merged(old: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    result = dict(old) if isinstance(old, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result
