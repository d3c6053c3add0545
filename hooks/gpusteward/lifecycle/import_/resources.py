"""Converts the vendors' objects into our resources."""

from collections import Counter
from collections.abc import Iterable, Sequence

from gpusteward.fleet.active_policy import elect
from gpusteward.lifecycle.import_ import chart, intel, nvidia
from gpusteward.lifecycle.import_.config_maps import needs_of, with_config_maps
from gpusteward.lifecycle.import_.fields import known_fields
from gpusteward.lifecycle.import_.report import ImportNotes
from gpusteward.lifecycle.import_.sources import INTEL_PLAN, VENDOR_KINDS, Found
from gpusteward.runtime.kube.kinds import CONFIG_MAP, VENDOR_CLUSTER_POLICY, VENDOR_GPU_CLUSTER, Kind
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, is_deleting, labels_of, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.api.kinds.gpurecoveryplan import GPURecoveryPlanSpec
from gpusteward_render.api.registry import definitions
from gpusteward_render.errors import InputError
from gpusteward_render.operands.stacks import Spec

_ENVELOPE = ("apiVersion", "kind", "metadata", "spec", "status")
_TOOLS_MARKS = ("kubectl.kubernetes.io/", "app.kubernetes.io/", "helm.sh/", "meta.helm.sh/", "argocd.", "helm.toolkit.")


def import_resources(found: Found, notes: ImportNotes) -> list[Obj]:
    objects, resources = [*found.release.objects, *found.objects], []
    for kind in VENDOR_KINDS:
        of_its_kind = _once_each(obj for obj in objects if Kind.of(obj) == kind)
        for obj in of_its_kind:
            is_of_values = obj in found.release.objects
            subject = "the values" if is_of_values else f"{kind.name} {name_of(obj)}"
            if why := _why_inactive(obj, of_its_kind):
                notes.no_effect(subject, why)
                continue
            own = notes.about("" if is_of_values else subject, is_of_values=is_of_values)
            try:
                resources.append(_convert(obj, own, found.version))
            except InputError as error:
                # The models and the renderer name fields from `spec`, which values do not have.
                cause = str(error).replace("spec.", "") if is_of_values else str(error)
                raise InputError(f"{subject} cannot be imported: {cause}") from error
    config_maps = {name_of(obj): obj for obj in objects if Kind.of(obj) == CONFIG_MAP}
    resources = with_config_maps(resources, lambda name: config_maps.get(name) or found.look_up(name), notes)
    carried = {name for resource in resources for name in dig(resource, "spec", "configMaps", default=())}
    rest = (obj for obj in objects if not (Kind.of(obj) == CONFIG_MAP and name_of(obj) in carried))
    if others := Counter(kind for obj in rest if (kind := Kind.of(obj)) not in VENDOR_KINDS):
        counts = (f"{count} {kind.name} ({kind.api_version})" for kind, count in others.items())
        notes.left_out(", ".join(counts), "only the vendors' resources are imported, and the ConfigMaps that they name")
    return resources


def _convert(obj: Obj, notes: ImportNotes, chart_version: str) -> Obj:
    definition = definitions()[obj["kind"]]
    if len(name_of(obj)) > (limit := definition.max_name_length or 253):
        raise InputError(f"its name is longer than {limit} characters")
    _note_envelope(obj, notes)
    if Kind.of(obj) == INTEL_PLAN:
        given = known_fields(obj.get("spec"), definition.spec, "spec", notes, intel.ADVICE)
        given = intel.without_one_shot_approvals(given, notes)
    else:
        given = nvidia.under_our_names(obj.get("spec"), obj["kind"], notes)
        given = known_fields(given, definition.spec, "spec", notes, nvidia.ADVICE)
    spec = definition.spec.from_input(given)
    data = spec.model_dump(mode="json", by_alias=True, exclude_unset=True)
    if isinstance(spec, GPURecoveryPlanSpec):
        for line in intel.differences(spec):
            notes.differs(line)
    elif isinstance(spec, Spec):
        data = merged(data, nvidia.keep_meaning(spec, notes))
        # Our default images equal those of one release of NVIDIA's chart, so its values need no warning.
        has_our_defaults = notes.is_of_values and chart_version.lstrip("v").startswith(
            chart.VERSION * bool(chart_version)
        )
        if not has_our_defaults and (images := nvidia.unpinned(type(spec).from_input(data), notes)):
            notes.differs(f"no version is given, so gpusteward's default runs in place of the operator's: {images}")
    resource = {"apiVersion": API_VERSION, "kind": obj["kind"], "metadata": {"name": name_of(obj)}, "spec": data}
    # A spec that cannot be rendered is refused now, and not after it is installed.
    needs_of(resource)
    return resource


def _note_envelope(obj: Obj, notes: ImportNotes) -> None:
    for name in obj:
        if name not in _ENVELOPE:
            notes.no_effect(name, "it is outside spec")
    for part, marks in (("labels", labels_of(obj)), ("annotations", annotations_of(obj))):
        if keys := sorted(key for key in marks if not key.startswith(_TOOLS_MARKS)):
            notes.left_out(f"metadata.{part} ({', '.join(keys)})", "metadata stays with the original")


def _why_inactive(obj: Obj, of_its_kind: Sequence[Obj]) -> str:
    """Why NVIDIA's operator does not act on the resource. Empty if it does."""
    if is_deleting(obj):
        return "it is being deleted"
    if Kind.of(obj) not in (VENDOR_CLUSTER_POLICY, VENDOR_GPU_CLUSTER):
        return ""
    # Only the active policy is imported. If both were applied together, the wrong one could end up the oldest.
    active = elect(policy for policy in of_its_kind if dig(policy, "status", "state") != "ignored")
    if active is None:
        return "NVIDIA's operator ignores it"
    return "" if active is obj else f"only one can be in charge, and that is {name_of(active)}"


def _once_each(objects: Iterable[Obj]) -> list[Obj]:
    by_name: dict[str, Obj] = {}
    for obj in objects:
        if by_name.setdefault(name_of(obj), obj).get("spec") != obj.get("spec"):
            raise InputError(f"{obj['kind']} {name_of(obj)} is given twice, with different specs")
    return list(by_name.values())
