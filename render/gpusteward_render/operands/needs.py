"""The ConfigMaps and Secrets that the operands refer to, and that the user must create."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gpusteward_render.documents import Obj


class Needed(NamedTuple):
    kind: str
    name: str
    # An image pull Secret. A pod can start without it if the registry needs no login.
    is_for_pulling: bool = False

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


def needed_by(objects: Sequence[Obj]) -> list[Needed]:
    pods = (obj["spec"]["template"]["spec"] for obj in objects if obj["kind"] in ("DaemonSet", "Deployment"))
    made = {Needed(obj["kind"], obj["metadata"]["name"]) for obj in objects}
    return sorted({needed for pod in pods for needed in _used_by(pod)} - made)


def _used_by(pod: Obj) -> Iterator[Needed]:
    for volume in pod.get("volumes", ()):
        for kind, part, field in (("ConfigMap", "configMap", "name"), ("Secret", "secret", "secretName")):
            if isinstance(source := volume.get(part), dict) and field in source and not source.get("optional"):
                yield Needed(kind, source[field])
    for container in pod["containers"]:
        yield from (Needed("Secret", source["secretRef"]["name"]) for source in container.get("envFrom", ()))
    yield from (Needed("Secret", secret["name"], is_for_pulling=True) for secret in pod.get("imagePullSecrets", ()))
