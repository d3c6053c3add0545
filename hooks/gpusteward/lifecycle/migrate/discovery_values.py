"""The values with which the upstream chart would run node feature discovery as it runs now.

They are read from the running objects. NVIDIA's chart sets several that the user never gave, such as the tolerations
for GPU nodes, and Argo CD keeps no record of them.
"""

from collections.abc import Iterator, Sequence

from gpusteward.lifecycle.helm.values import layered
from gpusteward.runtime.kube.objects import Obj, dig, labels_of, name_of, pick
from gpusteward_render.documents import parse_documents

# The chart's key for each value of the label `role`.
_ROLES = {"master": "master", "worker": "worker", "gc": "gc", "topology-updater": "topologyUpdater"}
# With the old names, the upgrade would have to change selectors, which Kubernetes refuses.
_NAMING = ("fullnameOverride", "nameOverride")


def values_of(objects: Sequence[Obj], given: Obj) -> Obj:
    """`given` is what the user set under `node-feature-discovery` in NVIDIA's chart."""
    return layered([{key: value for key, value in given.items() if key not in _NAMING}, *_layers(objects)])


def _layers(objects: Sequence[Obj]) -> Iterator[Obj]:
    for obj in objects:
        pod = dig(obj, "spec", "template", "spec")
        if pod and (key := _ROLES.get(labels_of(obj).get("role", ""))):
            container = pod["containers"][0]
            yield pick(pod, "priorityClassName", "imagePullSecrets")
            yield {"image": {"repository": _repository(container["image"])}}
            yield {key: {"enable": True} | pick(pod, "tolerations", "nodeSelector", "affinity")}
            yield {key: pick(container, "resources")}
        for role, key in _ROLES.items():
            text = dig(obj, "data", f"nfd-{role}.conf", default="")
            yield from ({key: {"config": config}} for config in parse_documents(text.encode(), name_of(obj)) if config)


def _repository(image: str) -> str:
    """The image without its tag or digest, since the chart chooses the version."""
    host, slash, name = image.partition("@")[0].rpartition("/")
    return host + slash + name.partition(":")[0]
