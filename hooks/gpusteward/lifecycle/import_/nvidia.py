"""Where one of NVIDIA's fields, or the lack of it, means something else in our API."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from gpusteward.lifecycle.helm.values import overlaid
from gpusteward.lifecycle.import_ import images
from gpusteward.lifecycle.import_.fields import FieldAdvice, parts_of
from gpusteward.lifecycle.import_.report import ImportNotes
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.api.components import GPU_TOLERATION, Image
from gpusteward_render.api.driver import Driver
from gpusteward_render.api.kinds.clusterpolicy import ClusterPolicySpec
from gpusteward_render.api.kinds.gpucluster import GPUClusterSpec
from gpusteward_render.api.kinds.nvidiadriver import NVIDIADriverSpec
from gpusteward_render.operands import marks
from gpusteward_render.operands.operand import in_camel_case
from gpusteward_render.operands.stacks import Spec, vm_components

_DEPRECATED = "NVIDIA's operator has deprecated it, and ignores it"
ADVICE = FieldAdvice(
    left_out={
        "spec.nodeAffinity": "the driver goes to every node that nodeSelector matches, so check that selector",
        "spec.kataManager": "NVIDIA has retired it; install Kata with kata-deploy",
    },
    no_effect={
        "spec.psa": "`gpusteward install` labels the namespace",
        "spec.operator.defaultRuntime": "each node's runtime is read from the node",
        "spec.operator.use_ocp_driver_toolkit": "it is for OpenShift",
        **dict.fromkeys(
            ("spec.psp", "spec.cdi.default", "spec.dcgm.hostPort", "spec.operator.initContainer"), _DEPRECATED
        ),
    },
)
# NVIDIA's operator creates these ConfigMaps itself, and treats their names as no name at all.
VGPU_LAYOUTS = "default-vgpu-devices-config"
_ITS_OWN_CONFIG_MAPS = {
    "migManager.config.name": "default-mig-parted-config",
    "migManager.gpuClientsConfig.name": "default-gpu-clients",
    "vgpuDeviceManager.config.name": VGPU_LAYOUTS,
}
_CHARTS_LABELS = ("helm.sh/chart", "app.kubernetes.io/managed-by")


def at(path: str, value: Any) -> Obj:
    """A merge patch that sets one field."""
    patch: Obj = reduce(lambda inner, step: {step: inner}, reversed(path.split(".")), value)
    return patch


def under_our_names(spec: Any, kind: str, notes: ImportNotes) -> Any:
    """The spec with NVIDIA's older fields renamed, and without values that only name NVIDIA's own objects."""
    if not isinstance(spec, dict):
        return spec
    driver = "" if kind == "NVIDIADriver" else "driver."

    def given(path: str) -> Any:
        return dig(spec, *path.split("."))

    def move(path: str, to: str = "", value: Any = None) -> Any:
        return merged(merged(spec, at(path, None)), at(to, value) if to else {})

    if name := given("licensingConfig.name"):
        spec = move("licensingConfig.name", "licensingConfig.configMapName", name)
    if given(f"{driver}useOpenKernelModules") is True and given(f"{driver}kernelModuleType") in (None, "auto"):
        spec = move(f"{driver}useOpenKernelModules", f"{driver}kernelModuleType", "open")
        notes.differs(
            f"{notes.as_written(f'spec.{driver}useOpenKernelModules')} becomes kernelModuleType: open. "
            "Newer operators ignore it"
        )
    for path, name in _ITS_OWN_CONFIG_MAPS.items():
        if given(path) == name:
            spec = move(path)
            notes.no_effect(f"spec.{path}", "it names the default")
    labels = given("daemonsets.labels")
    for label in (label for label in _CHARTS_LABELS if isinstance(labels, dict) and label in labels):
        spec = merged(spec, at("daemonsets.labels", {label: None}))
        notes.no_effect(f"spec.daemonsets.labels.{label}", "it names NVIDIA's chart")
    if given("operator.use_ocp_driver_toolkit") in (True, "true"):
        field = notes.as_written("spec.operator.use_ocp_driver_toolkit")
        notes.unsupported(f"{field} is for OpenShift, where gpusteward deploys no pods")
    return spec


def keep_meaning(spec: Spec, notes: ImportNotes) -> Obj:
    """A merge patch that makes the spec mean to gpusteward what it meant to NVIDIA's operator."""
    changes: Obj = reduce(merged, _other_defaults(spec), {})
    for fix in images.image_fixes(spec):
        changes = overlaid(changes, at(".".join(fix.path), fix.changes) if fix.path else fix.changes)
        if fix.message:
            notes.differs(f"{notes.field_at(*fix.path)} {fix.message}")
    for path, part in parts_of(spec):
        if isinstance(part, Driver) and not part.is_ours_to_deploy and part.reference() != part.image:
            branch = part.version.partition(".")[0]
            changes = overlaid(changes, at(".".join((*path, "version")), branch))
            notes.differs(f"{notes.field_at(*path, 'version')} is set to {branch}: a precompiled image is of a branch")
    if not isinstance(spec, NVIDIADriverSpec):
        relabelings = spec.dcgm_exporter.service_monitor.relabelings
        if (renamed := list(map(in_camel_case, relabelings))) != relabelings:
            changes = overlaid(changes, at("dcgmExporter.serviceMonitor.relabelings", renamed))
            field = notes.as_written("spec.dcgmExporter.serviceMonitor.relabelings")
            notes.differs(f"{field} has keys in snake case, which now take effect")
    _caveats(spec, notes)
    return changes


def _other_defaults(spec: Spec) -> Iterator[Obj]:
    """Patches that spell out NVIDIA's default for each absent field whose default differs from ours."""
    if isinstance(spec, NVIDIADriverSpec):
        if GPU_TOLERATION not in spec.tolerations:
            yield {"tolerations": [toleration.to_obj() for toleration in (GPU_TOLERATION, *spec.tolerations)]}
        return
    if isinstance(spec, ClusterPolicySpec) and "enabled" not in spec.dcgm.model_fields_set:
        yield at("dcgm.enabled", True)
    if isinstance(spec, GPUClusterSpec) and "compute_domains" not in spec.dra_driver.model_fields_set:
        yield at("draDriver.computeDomains.enabled", False)
    if spec.dcgm_exporter.enabled and "enabled" not in spec.dcgm_exporter.service_monitor.model_fields_set:
        yield at("dcgmExporter.serviceMonitor.enabled", False)


def unpinned(spec: Spec, notes: ImportNotes) -> str:
    """The images in use that have no version in the spec, each with our default version, as text."""
    idle: tuple[str, ...] = ()
    if isinstance(spec, ClusterPolicySpec):
        idle += () if vm_components(spec) else ("vfio", "vgpu", "sandbox", "kata", "cc")
        idle += ("driver", "gds", "gdrcopy") if spec.driver.use_nvidia_driver_crd else ()
    return ", ".join(
        f"{notes.field_at(*path)} ({part.version})"
        for path, part in parts_of(spec)
        if isinstance(part, Image) and part.version and not "".join(path).startswith(idle)
        if "version" not in part.model_fields_set and part.reference() != part.image
    )


def _caveats(spec: Spec, notes: ImportNotes) -> None:
    for path, part in parts_of(spec):
        if isinstance(part, Driver) and not notes.is_of_values:
            licence = part.licensing_config
            if (licence.secret_name or licence.config_map_name) and "nls_enabled" not in licence.model_fields_set:
                where = notes.field_at(*path, "licensingConfig")
                notes.differs(f"{where}.nlsEnabled is true when left out, which it was not in older operators")
    if isinstance(spec, NVIDIADriverSpec) and spec.driver_type == "vgpu-host-manager":
        field = notes.field_at("driverType")
        notes.unsupported(f"{field}: a pool deploys no vGPU host driver; use vgpuManager in the ClusterPolicy")
    if not isinstance(spec, ClusterPolicySpec):
        return
    if marks.VGPU_MANAGER in vm_components(spec) and not spec.vgpu_manager.has_image:
        field = notes.field_at("vgpuManager")
        notes.differs(f"{field} is not deployed until you give the repository and version of your image")
