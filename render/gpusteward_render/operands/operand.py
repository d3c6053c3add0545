"""The values and helper functions that every operand's template can use."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic.alias_generators import to_camel

from gpusteward_render.api.common import EnvVar
from gpusteward_render.api.components import DaemonSets, Image
from gpusteward_render.documents import Obj
from gpusteward_render.manifests import render
from gpusteward_render.operands import marks
from gpusteward_render.operands.site import Site


@dataclass(frozen=True)
class Stack:
    """The resource whose operands are being rendered."""

    kind: str
    site: Site
    daemonsets: DaemonSets
    pool: str | None = None

    def render(self, component: str, **values: Any) -> list[Obj]:
        identity = {marks.OPERAND: component, marks.OWNER_KIND: self.kind}
        return render(
            f"operands/{component}.yaml.j2",
            site=self.site,
            daemonsets=self.daemonsets,
            is_dra=self.kind == "GPUCluster",
            identity=identity | ({marks.DRIVER_POOL: self.pool} if self.pool else {}),
            **_HELPERS,
            **values,
        )

    def owner_link(self) -> list[Obj]:
        return self.render(marks.OWNER_LINK, name="-".join(filter(None, ("gpusteward", self.kind.lower(), self.pool))))


def environment(ours: Mapping[str, Any], *from_user: Iterable[EnvVar]) -> list[Obj]:
    """A container's `env`, from our variables and then the user's. The last variable of a name wins.

    In `ours`, a value of None is left out, and a mapping becomes a `valueFrom`.
    """
    variables = {**ours, **{variable.name: variable.value for variables in from_user for variable in variables}}
    return [
        {"name": name, "valueFrom": value} if isinstance(value, dict) else {"name": name, "value": _as_text(value)}
        for name, value in variables.items()
        if value is not None
    ]


def _as_text(value: str | bool) -> str:
    return str(value).lower() if isinstance(value, bool) else value


def field(path: str) -> Obj:
    return {"fieldRef": {"fieldPath": path}}


def rule(group: str, resources: str, verbs: str) -> Obj:
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


def pull_secrets(images: Iterable[Image]) -> list[Obj]:
    return [{"name": name} for name in dict.fromkeys(name for image in images for name in image.image_pull_secrets)]


def merge(*mappings: Obj) -> Obj:
    return {key: value for mapping in mappings for key, value in mapping.items()}


def count_or_percent(value: int | str) -> int | str:
    """Turns a count in a string into an integer. NVIDIA's resources allow "1", which a DaemonSet rejects."""
    return int(value) if str(value).isdigit() else value


def in_camel_case(fields: Obj) -> Obj:
    """Converts a relabeling rule from Prometheus's snake case to the camel case that its operator expects."""
    return {to_camel(name) if "_" in name else name: value for name, value in fields.items()}


def config_annotation(config_maps: Mapping[str, Mapping[str, str]], name: str) -> dict[str, str]:
    """A pod annotation with a hash of the named ConfigMap, if the spec defines that ConfigMap.

    A change then restarts a pod that reads its configuration only at startup.
    """
    if name not in config_maps:
        return {}
    text = json.dumps(config_maps[name], sort_keys=True)
    return {"gpusteward.dev/config-digest": hashlib.sha256(text.encode()).hexdigest()[:16]}


_HELPERS = {
    "in_camel_case": in_camel_case,
    "config_annotation": config_annotation,
    **{helper.__name__: helper for helper in (environment, field, rule, pull_secrets, merge, count_or_percent)},
    "NODE_NAME": field("spec.nodeName"),
    "POD_NAME": field("metadata.name"),
    "NAMESPACE": field("metadata.namespace"),
    "READ": "get list watch",
}
