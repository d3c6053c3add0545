"""Whether our resources are as their installer declares them. Fields are named, and their values never shown."""

import json
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from gpusteward.lifecycle.helm.installers import ByArgoCd, ByFlux, Fix, Installer
from gpusteward.lifecycle.helm.state import Release
from gpusteward.lifecycle.helm.values import ValuePath, spelled
from gpusteward.reports.status.model import DriftSummary
from gpusteward.runtime.kube.kinds import CONFIG_MAP, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, is_deleting
from gpusteward.runtime.text import some_of
from gpusteward_render.api.base import API_VERSION, without_nulls
from gpusteward_render.documents import parse_objects

Get = Callable[[Ref], Obj | None]

_OURS = "app.kubernetes.io/name=gpusteward,app.kubernetes.io/component=configuration"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_KEEP = "To keep the change, put it in the chart's values. To undo it"


@dataclass(frozen=True)
class Difference:
    # The path in the live object.
    path: ValuePath
    # Whether only the live object has the field. No installer removes such a field, since none of them wrote it.
    is_added: bool = False


def differences(declared: Any, live: Any, path: ValuePath = ("spec",)) -> Iterator[Difference]:
    """The fields that differ. Our CRDs have no defaults, so a spec is stored exactly as it was applied."""
    if isinstance(declared, dict) and isinstance(live, dict):
        for key in sorted(declared | live):
            if key not in declared:
                yield Difference((*path, key), is_added=True)
            else:
                yield from differences(declared[key], live.get(key), (*path, key))
    elif isinstance(declared, list) and isinstance(live, list) and [x for x in live if x in declared] == declared:
        yield from (Difference((*path, at), is_added=True) for at, item in enumerate(live) if item not in declared)
    elif declared != live:
        yield Difference(path)


def drift_from_manifest(release: Release, manifest: str, installer: Installer, get: Get) -> Iterator[DriftSummary]:
    """Drift from the latest revision's manifest. Until that revision is deployed, only deletions are reported."""
    texts = (text for text in re.split(r"(?m)^---\s", manifest) if re.search(r"(?m)^apiVersion: \"?gpusteward\.", text))
    for declared in (obj for text in texts for obj in parse_objects(text, f"release {release.id}")):
        ref = Ref.of(declared)
        live = get(ref)
        if live and is_deleting(live):
            yield _terminating(live, installer)
        elif release.status != "deployed":
            continue
        elif live is None:
            yield _missing(ref, installer)
        elif found := list(differences(*map(_spec, (declared, live)))):
            yield _different(live, found, _restore(release, installer))


def drift_from_application(application: Obj, argo: ByArgoCd, get: Get) -> Iterator[DriftSummary]:
    """Drift according to an Application, which names the resources that differ but not their fields."""
    for entry in dig(application, "status", "resources", default=()):
        if f"{entry.get('group')}/{entry.get('version')}" != API_VERSION or entry.get("requiresPruning"):
            continue
        ref = Ref(Kind(API_VERSION, entry["kind"]), entry["name"], entry.get("namespace"))
        live = get(ref)
        if live and is_deleting(live):
            yield _terminating(live, argo)
        elif argo.is_syncing:
            continue
        elif live is None:
            yield _missing(ref, argo)
        elif entry.get("status") == "OutOfSync":
            fix = argo.apply_again(f"See the fields with `{argo.command('diff')}`, then apply what Git has")
            yield _drift(ref, "different", "differs from what Git declares", fix)


def drift_from_last_applied(live: Obj) -> Iterator[DriftSummary]:
    """Drift from the annotation of `kubectl apply`, which is the only record of what was declared."""
    with suppress(KeyError, ValueError):
        declared = json.loads(annotations_of(live)[_LAST_APPLIED])
        if not is_deleting(live) and (found := list(differences(*map(_spec, (declared, live))))):
            yield _different(live, found, f"kubectl apply view-last-applied {_address(live)} | kubectl apply -f -")


def _restore(release: Release, installer: Installer) -> str:
    """The command that overwrites edited fields, which a plain upgrade does not.

    Client-side, Helm patches a custom resource only where two revisions differ. Server-side, it stops at the conflict.
    """
    store = release.latest.ref
    helm = "HELM_DRIVER=configmap helm" if store.kind == CONFIG_MAP else "helm"
    if not (release.contents and release.contents.is_server_side):
        return f"{helm} get manifest {release.id.name} -n {store.namespace} | kubectl apply -l {_OURS} -f -"
    if isinstance(installer, ByFlux):
        return installer.apply_again("").command
    return f"{helm} rollback {release.id.name} {release.latest.revision} -n {store.namespace} --force-conflicts"


def _different(live: Obj, found: list[Difference], restore: str) -> DriftSummary:
    added = [difference.path for difference in found if difference.is_added]
    changed = [difference.path for difference in found if not difference.is_added]
    paths_by_verb = {"has been given": added, "differs in": changed}
    message = ", and ".join(f"{verb} {some_of(map(spelled, paths))}" for verb, paths in paths_by_verb.items() if paths)
    commands = ([_remove(live, added)] if added else []) + ([restore] if changed else [])
    fix = Fix(_KEEP, " && ".join(commands))
    return _drift(Ref.of(live), "different", f"is not as declared: it {message}", fix, [one.path for one in found])


def _remove(live: Obj, paths: list[ValuePath]) -> str:
    def pointer(path: ValuePath) -> str:
        return "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in path)

    # The last item of a list goes first. After another edit, an index could mean another item.
    unchanged = {"op": "test", "path": "/metadata/generation", "value": live["metadata"]["generation"]}
    patch = [unchanged, *({"op": "remove", "path": pointer(path)} for path in reversed(paths))]
    return f"kubectl patch {_address(live)} --type json -p {shlex.quote(json.dumps(patch, separators=(',', ':')))}"


def _missing(ref: Ref, installer: Installer) -> DriftSummary:
    return _drift(ref, "missing", "is declared, and is not in the cluster", installer.apply_again("Recreate it"))


def _terminating(live: Obj, installer: Installer) -> DriftSummary:
    finalizers = some_of(dig(live, "metadata", "finalizers", default=()))
    message = f"is declared, and is being deleted. It waits for the finalizer {finalizers}"
    fix = installer.apply_again("A deletion cannot be undone. Once it has gone, recreate it")
    return _drift(Ref.of(live), "terminating", message, fix)


def _drift(ref: Ref, state: str, message: str, fix: Fix, paths: list[ValuePath] | None = None) -> DriftSummary:
    return DriftSummary(
        kind=ref.kind.name,
        name=ref.name,
        state=state,
        fields=list(map(spelled, paths or ())),
        message=f"{ref} {message}",
        fix=fix.text,
        repair=fix.command or None,
    )


def _spec(obj: Obj) -> Any:
    return without_nulls(obj.get("spec") or {})


def _address(obj: Obj) -> str:
    """The resource as kubectl arguments. They include the group, since NVIDIA has kinds of the same names."""
    ref = Ref.of(obj)
    return f"{ref.kind.plural}.{ref.kind.group}/{ref.name}" + (f" -n {ref.namespace}" if ref.namespace else "")
