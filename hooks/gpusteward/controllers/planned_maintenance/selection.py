"""A copy of a maintenance's selection in an annotation, because a restore drops the status but keeps annotations.

Without the copy, a restored maintenance would also take the nodes that have joined since it began.
"""

from collections.abc import Iterable
from textwrap import wrap

from gpusteward.controllers.planned_maintenance.edits import work_of
from gpusteward.fleet.records import digest
from gpusteward.runtime.engine.actions import Action, Patch
from gpusteward.runtime.kube.objects import Obj, annotations_of, name_of
from gpusteward_render.api.base import GROUP

SELECTED = f"{GROUP}/selected"
# Only digests of this length are stored, as the names of 5,000 nodes could exceed the size limit of annotations.
_LENGTH = 10


def remember_selection(resource: Obj, names: Iterable[str]) -> list[Action]:
    if _remembered(resource) is not None:
        return []
    text = f"{_identity(resource)}/" + "".join(digest(name, length=_LENGTH) for name in names)
    return [Patch(resource, "remember its nodes", {"metadata": {"annotations": {SELECTED: text}}})]


def selected_before(resource: Obj, names: Iterable[str]) -> list[str] | None:
    """The names that the maintenance had selected, or None if it has not selected its nodes yet."""
    digests = _remembered(resource)
    return None if digests is None else [name for name in names if digest(name, length=_LENGTH) in digests]


def _remembered(resource: Obj) -> set[str] | None:
    identity, _, digests = annotations_of(resource).get(SELECTED, "").partition("/")
    return set(wrap(digests, _LENGTH)) if identity == _identity(resource) else None


def _identity(resource: Obj) -> str:
    """A copy with another name, selector or work is another maintenance."""
    return digest(name_of(resource), work_of(resource["spec"]))
