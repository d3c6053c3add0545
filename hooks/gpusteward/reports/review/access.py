"""The permissions that a role or a binding has gained."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from gpusteward_render.documents import Obj


class _Grant(NamedTuple):
    group: str
    resource: str
    name: str
    verb: str


def wider_access(old: Obj, new: Obj) -> Iterator[str]:
    if new["kind"] in ("Role", "ClusterRole"):
        yield from _new_grants(old, new)
        if new.get("aggregationRule") not in (None, old.get("aggregationRule")):
            yield "aggregates the rules of other roles"
        for label in sorted(
            new["metadata"].get("labels", {}).keys() - old.get("metadata", {}).get("labels", {}).keys()
        ):
            if label.startswith("rbac.authorization.k8s.io/aggregate-to-"):
                yield f"adds its rules to the role {label.partition('aggregate-to-')[2]}"
    elif new["kind"] in ("RoleBinding", "ClusterRoleBinding"):
        role = new["roleRef"]
        for subject in new.get("subjects", ()):
            if role != old.get("roleRef") or subject not in old.get("subjects", ()):
                who = "/".join(filter(None, (subject.get("namespace"), subject["name"])))
                yield f"gives {role['kind']} {role['name']} to {subject['kind']} {who}"


def _new_grants(old: Obj, new: Obj) -> Iterator[str]:
    old_grants = list(_grants(old))
    verbs: dict[str, dict[str, None]] = defaultdict(dict)
    for grant in _grants(new):
        if not any(all(map(fnmatchcase, grant, pattern)) for pattern in old_grants):
            resource = f"{grant.resource} ({grant.group})" if grant.group else grant.resource
            verbs[resource if grant.name == "*" else f"{resource} named {grant.name}"][grant.verb] = None
    return (f"{', '.join(granted)} on {target}" for target, granted in verbs.items())


def _grants(role: Obj) -> Iterator[_Grant]:
    for rule in role.get("rules") or ():
        resources = rule.get("resources") or rule.get("nonResourceURLs", ())
        parts = rule.get("apiGroups", [""]), resources, rule.get("resourceNames") or ["*"], rule.get("verbs", ())
        yield from itertools.starmap(_Grant, itertools.product(*parts))
