"""Restricts the nodes on which an already rendered DaemonSet runs."""

from copy import deepcopy

from gpusteward_render.documents import Obj

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def requirement(label: str, operator: str, *values: str) -> Obj:
    return {"key": label, "operator": operator, "values": list(values)}


def requiring(affinity: Obj | None, expression: Obj) -> Obj:
    """A copy of a pod's affinity that also requires its node to match the expression."""
    narrowed = deepcopy(affinity or {})
    required = narrowed.setdefault("nodeAffinity", {}).setdefault(_REQUIRED, {"nodeSelectorTerms": [{}]})
    # A node needs to match only one term, so every term gets the expression.
    for term in required["nodeSelectorTerms"]:
        if expression not in term.setdefault("matchExpressions", []):
            term["matchExpressions"].append(expression)
    return narrowed


def only_on(obj: Obj, expression: Obj) -> Obj:
    if obj["kind"] != "DaemonSet":
        return obj
    narrowed = deepcopy(obj)
    pod = narrowed["spec"]["template"]["spec"]
    pod["affinity"] = requiring(pod.get("affinity"), expression)
    return narrowed


def requires(daemonset: Obj, expression: Obj) -> bool:
    affinity = daemonset["spec"]["template"]["spec"].get("affinity")
    return bool(affinity == requiring(affinity, expression))
