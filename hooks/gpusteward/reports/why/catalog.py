"""The kinds that a cluster or a dump has, and their plurals and short names."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.kinds import CRD, DAEMON_SET, DEPLOYMENT, JOB, NAMESPACE, NODE, POD, Kind
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.text import some_of
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.api.registry import definitions
from gpusteward_render.errors import InputError

REPLICA_SET, STATEFUL_SET = Kind("apps/v1", "ReplicaSet"), Kind("apps/v1", "StatefulSet")
_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_BUILT_IN = {POD: "po", JOB: "job", DAEMON_SET: "ds", DEPLOYMENT: "deploy", STATEFUL_SET: "sts", REPLICA_SET: "rs"}
# A dump has a kind's short names only if it includes the kind's CRD.
_SHORT_NAMES = {"CronJob": ("cj",), "LeaderWorkerSet": ("lws",), "Workload": ("wl", "kwl"), "PodGroup": ("pg",)}
_VOLCANO_JOB = ("batch.volcano.sh", "Job")


@dataclass(frozen=True)
class KnownKind:
    kind: Kind
    is_namespaced: bool
    short_names: tuple[str, ...] = ()


class Catalog:
    def __init__(self, entries: Iterable[KnownKind]) -> None:
        """Of several versions of a kind, the first counts."""
        self._entries: dict[tuple[str, str], KnownKind] = {}
        for entry in entries:
            self._entries.setdefault((entry.kind.group, entry.kind.name), entry)

    @classmethod
    def of_cluster(cls, client: Client) -> "Catalog":
        groups = (
            group for path in ("/api", "/apis") for group in client.request("GET", path, accept=_DISCOVERY)["items"]
        )
        return cls(entry for group in groups for entry in _served_in(group))

    @classmethod
    def of_dump(cls, objects: Iterable[Obj] = ()) -> "Catalog":
        entries = [KnownKind(kind, True, (short,)) for kind, short in _BUILT_IN.items()]
        entries += [KnownKind(NAMESPACE, False, ("ns",)), KnownKind(NODE, False, ("no",))]
        entries += (KnownKind(Kind(API_VERSION, d.kind), d.namespaced, d.short_names) for d in definitions().values())
        seen = {}
        for obj in objects:
            seen[obj["apiVersion"], obj["kind"]] = "namespace" in obj["metadata"]
            entries += _defined_by(obj) if obj["kind"] == CRD.name else ()
        for (version, name), is_namespaced in seen.items():
            kind = Kind(version, name)
            short = ("vcjob", "vj") if (kind.group, name) == _VOLCANO_JOB else _SHORT_NAMES.get(name, ())
            entries.append(KnownKind(kind, is_namespaced or "." in kind.group, short))
        return cls(entries)

    def find(self, group: str, name: str) -> KnownKind | None:
        return self._entries.get((group, name))

    def kinds_named(self, word: str) -> list[KnownKind]:
        """The kinds that kubectl would match with this word, with or without a group. Built-in kinds come first."""
        word, _, group = word.lower().partition(".")
        found = [
            entry
            for entry in self._entries.values()
            if word in (entry.kind.name.lower(), entry.kind.plural, *entry.short_names)
            and group in ("", entry.kind.group, ".".join(reversed(entry.kind.api_version.split("/"))))
        ]
        if not found:
            near = {e.kind.name.lower() for e in self._entries.values() if e.kind.name.lower()[:3] == word[:3]}
            hint = f"; there is {some_of(near)}" if near else ""
            raise InputError(f"there is no kind {word!r} here{hint}. Give KIND/NAME, such as job/train")
        return sorted(found, key=lambda entry: "." in entry.kind.group)


def _served_in(group: Obj) -> Iterator[KnownKind]:
    for version in group.get("versions") or ():
        api_version = f"{dig(group, 'metadata', 'name', default='')}/{version['version']}".removeprefix("/")
        for one in version.get("resources") or ():
            if "list" in one.get("verbs", ()) and (name := dig(one, "responseKind", "kind")):
                yield KnownKind(
                    _kind(api_version, name, one["resource"]),
                    one["scope"] == "Namespaced",
                    tuple(one.get("shortNames") or ()),
                )


def _defined_by(crd: Obj) -> Iterator[KnownKind]:
    spec, names = crd["spec"], crd["spec"]["names"]
    for version in spec["versions"][:1]:
        kind = _kind(f"{spec['group']}/{version['name']}", names["kind"], names["plural"])
        yield KnownKind(kind, spec["scope"] == "Namespaced", tuple(names.get("shortNames", ())))


def _kind(api_version: str, name: str, plural: str) -> Kind:
    regular = Kind(api_version, name)
    return regular if regular.plural == plural else Kind(api_version, name, plural)
