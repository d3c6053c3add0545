"""Whether this version of gpusteward can run on the CRDs in a cluster."""

from collections.abc import Iterator, Sequence

from semver import Version

from gpusteward.lifecycle.crds.owners import InstalledCrd
from gpusteward.lifecycle.crds.schema_changes import CLOSED, REMOVED, TYPE, schema_changes, spelled
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, is_deleting, name_of
from gpusteward.runtime.text import some_of
from gpusteward_render.crds import SCHEMA_VERSION


def schema_version(crd: Obj) -> Version | None:
    text = annotations_of(crd).get(SCHEMA_VERSION, "")
    return Version.parse(text) if Version.is_valid(text) else None


def is_newer(crd: Obj, than: Obj) -> bool:
    """A CRD that does not say its version is older than any that does."""
    version, other = schema_version(crd), schema_version(than)
    return version is not None and (other is None or version > other)


def verify(installed: Sequence[InstalledCrd], needed: Sequence[Obj], *, is_rollback: bool = False) -> list[str]:
    """Raises Problem if a CRD is missing or lacks a field. Returns warnings about harmless version skew.

    The CRDs are not rolled back with the main chart. So in a rollback, a field that a newer schema lacks only warns.
    """
    live = {found.name: found.crd for found in installed}
    problems: list[str] = []
    dropped: list[str] = []
    for wanted in needed:
        found = live[name_of(wanted)]
        is_tolerated = is_rollback and found is not None and not is_deleting(found) and is_newer(found, wanted)
        (dropped if is_tolerated else problems).extend(_problems(found, wanted))
    ours = schema_version(needed[0])
    assert ours
    theirs = {version for crd in live.values() if crd and (version := schema_version(crd))}
    if problems:
        advice = f"Install version {ours} of the chart gpusteward-crds first."
        if theirs and min(theirs) > ours:
            advice = f"The CRDs are of version {min(theirs)}: install that version of the chart gpusteward."
        raise Problem(f"gpusteward {ours} cannot run on these CRDs: {some_of(problems, limit=6)}. {advice}")
    warnings = [warning for version in sorted(theirs) if (warning := skew_warning(version, ours))]
    return [*warnings, *(f"{problem}, which gpusteward {ours} may write." for problem in dropped)]


def skew_warning(crds: Version, controller: Version) -> str:
    """CRDs may be one minor version ahead: a field leaves the schema only a release after it was last written."""
    if crds < controller:
        return f"the CRDs, of version {crds}, are older than gpusteward {controller}. Upgrade the CRDs first."
    if crds.major != controller.major or crds.minor > controller.minor + 1:
        return f"the CRDs, of version {crds}, are more than one minor version ahead of gpusteward {controller}."
    return ""


def _problems(live: Obj | None, needed: Obj) -> Iterator[str]:
    name = name_of(needed)
    if live is None or is_deleting(live):
        yield f"{name} is {'being deleted' if live else 'missing'}"
        return
    served = {version["name"]: version for version in live["spec"]["versions"] if version["served"]}
    for version in needed["spec"]["versions"]:
        if version["name"] not in served:
            yield f"{name} does not serve {version['name']}"
            continue
        ours, theirs = (dig(v, "schema", "openAPIV3Schema", default={}) for v in (version, served[version["name"]]))
        lacking = [spelled(c.path) for c in schema_changes(ours, theirs) if c.rule in (REMOVED, CLOSED, TYPE)]
        if "status" in version["subresources"] and dig(served[version["name"]], "subresources", "status") is None:
            lacking.append("the status subresource")
        if lacking:
            yield f"{name} lacks {some_of(lacking, limit=3)}"
