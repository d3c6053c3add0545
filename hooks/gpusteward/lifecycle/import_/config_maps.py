"""Copies the ConfigMaps that the imported resources name into the policy's spec, and reports those that it cannot."""

from collections.abc import Callable, Sequence

from gpusteward.lifecycle.import_.nvidia import VGPU_LAYOUTS, at
from gpusteward.lifecycle.import_.report import ImportNotes
from gpusteward.runtime.kube.kinds import CONFIG_MAP
from gpusteward.runtime.kube.objects import Obj, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.api.kinds.clusterpolicy import ClusterPolicySpec
from gpusteward_render.operands import marks
from gpusteward_render.operands.needs import Needed, needed_by
from gpusteward_render.operands.site import Site, System
from gpusteward_render.operands.stacks import SPECS, manifests, vm_components

_ANY_SITE = Site("gpusteward", (System("ubuntu", "24.04", "any"),))


def needs_of(resource: Obj) -> list[Needed]:
    """The ConfigMaps and Secrets that the resource's pods need. Raises InputError if the spec cannot be rendered."""
    if resource["kind"] not in SPECS:
        return []
    return needed_by(manifests(name_of(resource), SPECS[resource["kind"]].from_stored(resource.get("spec")), _ANY_SITE))


def with_config_maps(resources: Sequence[Obj], find: Callable[[str], Obj | None], notes: ImportNotes) -> list[Obj]:
    result = [_with_vgpu_layouts(resource, find, notes) for resource in resources]
    policy = next((resource for resource in result if resource["kind"] in ("ClusterPolicy", "GPUCluster")), None)
    for needed in sorted({needed for resource in result for needed in needs_of(resource)}):
        found = find(needed.name) if needed.kind == CONFIG_MAP.name else None
        if policy and found and not found.get("binaryData"):
            policy["spec"] = merged(policy["spec"], {"configMaps": {needed.name: found.get("data") or {}}})
        else:
            notes.left_out(f"the {needed}", "create it in the operand namespace, or let `gpusteward migrate` copy it")
    if policy:
        SPECS[policy["kind"]].from_input(policy["spec"])
    return result


def _with_vgpu_layouts(resource: Obj, find: Callable[[str], Obj | None], notes: ImportNotes) -> Obj:
    spec = ClusterPolicySpec.from_stored(resource["spec"]) if resource["kind"] == "ClusterPolicy" else None
    if not spec or marks.VGPU_DEVICE_MANAGER not in vm_components(spec) or spec.vgpu_device_manager.config.name:
        return dict(resource)
    if find(VGPU_LAYOUTS):
        return resource | {"spec": merged(resource["spec"], at("vgpuDeviceManager.config.name", VGPU_LAYOUTS))}
    notes.differs(
        "vgpuDeviceManager makes no vGPU until config.name names your layouts, as gpusteward has no built-in ones. An "
        "import from the cluster brings those of NVIDIA's operator"
    )
    return dict(resource)
