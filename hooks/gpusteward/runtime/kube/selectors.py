"""Label selectors, as objects and in the text form that `kubectl -l` takes."""

import re
from collections.abc import Iterable, Mapping

from gpusteward.runtime.kube.objects import Obj, dig, has_labels, labels_of
from gpusteward.runtime.kube.typed import Typed
from gpusteward_render.errors import InputError

_KEY = r"(?P<key>(?:[a-z0-9][-.a-z0-9]*/)?[A-Za-z0-9][-._A-Za-z0-9]*)"
_VALUE = r"[-._A-Za-z0-9]*"
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?P<operator>!?)\s*{_KEY}",
        rf"{_KEY}\s*(?P<operator>==?|!=)\s*(?P<values>{_VALUE})",
        rf"{_KEY}\s+(?P<operator>in|notin)\s*\((?P<values>[-._A-Za-z0-9,\s]*)\)",
    )
]
_OPERATORS = {"": "Exists", "!": "DoesNotExist", "=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn"}
_COMMA_OUTSIDE_A_SET = re.compile(r",(?![^()]*\))")


def parse_selector(text: str, where: str = "selector") -> Obj:
    """An empty text gives the empty selector, which selects everything."""
    parts = _COMMA_OUTSIDE_A_SET.split(text) if text.strip() else []
    return {"matchExpressions": [_expression(part.strip(), where) for part in parts]} if parts else {}


def selects(selector: Obj | None, obj: Obj | Typed) -> bool:
    """Whether the selector matches the object's labels. None matches nothing, and an empty selector everything."""
    labels = labels_of(obj) if isinstance(obj, dict) else obj.labels
    return (
        selector is not None
        and has_labels(obj, selector.get("matchLabels") or {})
        and all(_matches(expression, labels) for expression in selector.get("matchExpressions") or ())
    )


def fits_node(pod_spec: Obj, node: Typed) -> bool:
    """Whether the node matches the pod's node selector and required node affinity. Taints are not checked."""
    required = dig(pod_spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    terms = dig(required, "nodeSelectorTerms", default=[{}])
    return has_labels(node, pod_spec.get("nodeSelector") or {}) and any(
        selects(term, node) and all(_matches(f, {"metadata.name": node.name}) for f in term.get("matchFields") or ())
        for term in terms
    )


def _matches(expression: Obj, labels: Mapping[str, str]) -> bool:
    operator, value, values = (
        expression["operator"],
        labels.get(expression["key"]),
        list(expression.get("values") or ()),
    )
    if operator in ("Gt", "Lt"):
        if value is None or not values or not all(re.fullmatch(r"-?[0-9]+", number) for number in (value, values[0])):
            return False
        return int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0])
    is_listed = value in values if operator in ("In", "NotIn") else value is not None
    return is_listed == (operator in ("In", "Exists"))


def _expression(text: str, where: str) -> Obj:
    match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if match is None:
        raise InputError(f"{where}: {text!r} is no label selector, such as app=train or tier in (a, b)")
    values = match.groupdict().get("values")
    listed = [] if values is None else [value.strip() for value in values.split(",")]
    return {"key": match["key"], "operator": _OPERATORS[match["operator"]], "values": listed}


def tolerates(tolerations: Iterable[Obj], taint: Obj) -> bool:
    """Whether a pod with these tolerations can be scheduled on a node that has the taint."""
    return taint["effect"] == "PreferNoSchedule" or any(
        toleration.get("key", "") in ("", taint["key"])
        and toleration.get("effect", "") in ("", taint["effect"])
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
        for toleration in tolerations
    )
