"""Applies the cluster's conventions, such as common labels, proxies and default resources, to what we create.

The chart writes the conventions from its values into a ConfigMap, and the controller reads them from there.
"""

from functools import lru_cache
from typing import Any

from gpusteward_render.api.base import GROUP, Model
from gpusteward_render.documents import Obj, parse_documents
from gpusteward_render.errors import InputError
from gpusteward_render.quantities import thousandths

# A ConfigMap in the operand namespace, and its key.
NAME, KEY = "gpusteward-conventions", "conventions.yaml"
# Our Jobs opt out of service meshes by default. The user's conventions take precedence over these two keys.
_MESH_OPT_OUTS = ("sidecar.istio.io/inject", "linkerd.io/inject")
# An installer would treat an object with one of these labels or annotations as its own, and prune it.
_INSTALLER_KEYS = ("app.kubernetes.io/instance", "argocd.argoproj.io/", "helm.sh/", "meta.helm.sh/")


class Conventions(Model):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    pod_labels: dict[str, str] = {}
    pod_annotations: dict[str, str] = {}
    env: list[Obj] = []
    tolerations: list[Obj] = []
    image_pull_secrets: list[Obj] = []
    resources: dict[str, Obj] = {}
    dns_config: Obj = {}
    volumes: list[Obj] = []
    volume_mounts: list[Obj] = []


def conform(obj: Obj, text: str, *, only_marks: bool = False) -> Obj:
    """The object with the conventions added. What the object already sets takes precedence.

    `text` is the ConfigMap's content. With `only_marks`, only labels and annotations are added.
    """
    if not text:
        return obj
    rules = _parsed(text)
    labels, annotations = (
        {key: value for key, value in marks.items() if not key.startswith(_INSTALLER_KEYS)}
        for marks in (rules.labels, rules.annotations)
    )
    obj = _with_metadata(obj, labels, annotations)
    if obj["kind"] not in ("DaemonSet", "Deployment", "Job"):
        return obj
    template = _with_metadata(
        obj["spec"].get("template") or {}, rules.pod_labels, rules.pod_annotations, may_override_mesh=not only_marks
    )
    if not only_marks:
        template |= {"spec": _pod_spec(template["spec"], rules)}
    return obj | {"spec": obj["spec"] | {"template": template}}


@lru_cache(8)
def _parsed(text: str) -> Conventions:
    where = f"the ConfigMap {NAME}"
    rules = Conventions.from_stored(next(iter(parse_documents(text, where)), None), where)
    if not all(
        "name" in item for item in (*rules.env, *rules.image_pull_secrets, *rules.volumes, *rules.volume_mounts)
    ):
        raise InputError(f"{where} has a variable, a secret or a volume with no name")
    return rules


def _with_metadata(obj: Obj, labels: Obj, annotations: Obj, may_override_mesh: bool = False) -> Obj:
    metadata = dict(obj.get("metadata") or {})
    for part, given in (("labels", labels), ("annotations", annotations)):
        own = metadata.get(part) or {}
        added = {k: v for k, v in given.items() if k not in own or (may_override_mesh and k in _MESH_OPT_OUTS)}
        if marks := own | {key: value for key, value in added.items() if not key.startswith(f"{GROUP}/")}:
            metadata[part] = marks
    return obj | {"metadata": metadata}


def _pod_spec(spec: Obj, rules: Conventions) -> Obj:
    own = spec.get("tolerations") or []
    additions = {
        "tolerations": [*own, *(toleration for toleration in rules.tolerations if toleration not in own)],
        "imagePullSecrets": _merged_by_name(spec.get("imagePullSecrets"), rules.image_pull_secrets),
        "volumes": _merged_by_name(spec.get("volumes"), rules.volumes),
        "dnsConfig": rules.dns_config,
        **{part: [_container(one, rules) for one in spec.get(part, ())] for part in ("initContainers", "containers")},
    }
    return spec | _without_empty(additions)


def _container(container: Obj, rules: Conventions) -> Obj:
    resources = dict(container.get("resources") or {})
    requests, limits = (resources.get(part, {}) for part in ("requests", "limits"))
    # Kubernetes uses a limit as the request if there is no request, and rejects a limit below its request.
    resources["requests"] = {k: v for k, v in rules.resources.get("requests", {}).items() if k not in limits} | requests
    resources["limits"] = {
        name: max(amount, requests.get(name, 0), key=lambda one: thousandths(one) or 0)
        for name, amount in rules.resources.get("limits", {}).items()
    } | limits
    additions = {
        "env": _merged_by_name(container.get("env"), rules.env),
        "volumeMounts": _merged_by_name(container.get("volumeMounts"), rules.volume_mounts),
        "resources": _without_empty(resources),
    }
    return container | _without_empty(additions)


def _merged_by_name(own: list[Obj] | None, more: list[Obj]) -> list[Obj]:
    names = {item["name"] for item in own or ()}
    return [*(own or ()), *{item["name"]: item for item in more if item["name"] not in names}.values()]


def _without_empty(fields: dict[str, Any]) -> Obj:
    return {field: value for field, value in fields.items() if value}
