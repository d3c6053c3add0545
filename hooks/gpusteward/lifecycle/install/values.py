"""The values that the main release is to have."""

from collections.abc import Sequence
from enum import Enum, auto

from gpusteward.lifecycle.helm.state import ReleaseId
from gpusteward.lifecycle.helm.values import carryover, overlaid, without_nulls
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward_render.charts import main_chart
from gpusteward_render.documents import parse_documents

# A label on the main release. Its values cannot tell who manages the CRDs, as crds.enabled is false either way.
CRDS_MANAGER = "gpusteward.dev/crds-manager"
BY_INSTALL = "install"
BY_USER = "user"
# `install` has adopted the CRDs by then, so the hook needs no right to write them.
OWN_VALUES = {"crds": {"enabled": False, "adopt": {"release": ""}}}
_OWN_PATHS = {("crds", "enabled"), ("crds", "adopt", "release")}


class Unmentioned(Enum):
    """What becomes of a value that the release has, and that is not given again."""

    KEEP = auto()
    DROP = auto()
    STOP = auto()


def crds_manager(given: Obj, kept: Obj, label: str | None, *, crds_release_owns_them: bool) -> str:
    if (enabled := dig(given, "crds", "enabled")) is not None:
        return BY_INSTALL if enabled else BY_USER
    if label in (BY_INSTALL, BY_USER):
        return label
    # Installed with plain Helm. Beside the CRDs chart, crds.enabled=false is required and so says nothing.
    return BY_USER if dig(kept, "crds", "enabled") is False and not crds_release_owns_them else BY_INSTALL


def next_values(release: ReleaseId, kept: Obj, given: Obj, unmentioned: Unmentioned) -> tuple[Obj, list[str]]:
    """The new values, and messages about them. The messages name only paths, since a value may be a secret."""
    (defaults,) = parse_documents((main_chart() / "values.yaml").read_bytes(), "our chart")
    change = carryover(kept, given, defaults, _OWN_PATHS)
    if change.unmentioned and unmentioned is Unmentioned.STOP:
        raise Problem(
            f"nothing was changed, because release {release} has values that are no longer given:"
            f"{_listed(change.unmentioned)}\nAdd --reset-values to drop them, or --reuse-values to keep them."
        )
    drops = unmentioned is Unmentioned.DROP
    paths = {
        "kept from earlier runs": [] if drops else change.unmentioned,
        "dropped": sorted([*change.removed, *(change.unmentioned if drops else [])]),
    }
    notes = [f"Values that are {fate}:{_listed(some)}" for fate, some in paths.items() if some]
    return without_nulls(given if drops else overlaid(kept, given), defaults), notes


def has_a_stack(values: Obj) -> bool:
    return bool(dig(values, "clusterPolicy", "enabled", default=True) or dig(values, "gpuCluster", "enabled"))


def _listed(paths: Sequence[str]) -> str:
    return "".join(f"\n  {path}" for path in paths)
