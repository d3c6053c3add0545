"""Which components each kind deploys, and the values that their templates get."""

from collections import Counter
from dataclasses import replace

from gpusteward_render import conventions
from gpusteward_render.api.components import DEFAULT_DRIVER_DIR, DaemonSets
from gpusteward_render.api.kinds.clusterpolicy import ClusterPolicySpec
from gpusteward_render.api.kinds.gpucluster import GPUClusterSpec
from gpusteward_render.api.kinds.nvidiadriver import NVIDIADriverSpec
from gpusteward_render.documents import Obj
from gpusteward_render.errors import InputError
from gpusteward_render.operands import marks
from gpusteward_render.operands.driver import Build, driver_manifests, vgpu_variants
from gpusteward_render.operands.operand import Stack
from gpusteward_render.operands.placement import only_on, requirement
from gpusteward_render.operands.site import Site
from gpusteward_render.operands.toolkit import chosen_runtime, toolkits

Spec = ClusterPolicySpec | GPUClusterSpec | NVIDIADriverSpec

SPECS: dict[str, type[Spec]] = {
    "ClusterPolicy": ClusterPolicySpec,
    "GPUCluster": GPUClusterSpec,
    "NVIDIADriver": NVIDIADriverSpec,
}
OFF_THEIR_NODES = requirement(marks.SERVED_BY, "NotIn", marks.THEIRS, marks.NOBODY)


def manifests(name: str, spec: Spec, site: Site) -> list[Obj]:
    """All of a resource's objects, in dependency order. Raises InputError for a spec that cannot be rendered."""
    match spec:
        case ClusterPolicySpec():
            chosen = chosen_runtime(spec.toolkit)
            return _device_plugin_stack(spec, replace(site, runtime=chosen, other_runtimes=()) if chosen else site)
        case GPUClusterSpec():
            return _dra_stack(spec, site)
        case NVIDIADriverSpec():
            return _driver_pool(name, spec, site)


def driver_build(spec: Spec) -> Build | None:
    """The inputs of the driver that this resource deploys, or None if it deploys no driver."""
    match spec:
        case ClusterPolicySpec(driver=driver) if not driver.use_nvidia_driver_crd:
            build = _policy_build(spec)
        case NVIDIADriverSpec() if spec.driver_type != "vgpu-host-manager":
            build = Build(spec, spec.gds, spec.gdrcopy, spec.repo_config.name, spec.virtual_topology_config.name)
        case _:
            return None
    return build if build.driver.is_ours_to_deploy else None


def _policy_build(spec: ClusterPolicySpec) -> Build:
    repos, topology = spec.driver.repo_config.config_map_name, spec.driver.virtual_topology.config
    return Build(spec.driver, spec.gds, spec.gdrcopy, repos, topology, spec.host_paths.root_fs)


def vm_components(spec: ClusterPolicySpec) -> list[str]:
    is_kata = spec.sandbox_workloads.mode == "kata"
    switches = {
        marks.CC_MANAGER: spec.cc_manager.enabled and is_kata,
        marks.VFIO_MANAGER: spec.vfio_manager.enabled,
        marks.VGPU_MANAGER: spec.vgpu_manager.enabled,
        marks.VGPU_DEVICE_MANAGER: spec.vgpu_device_manager.enabled,
        marks.SANDBOX_DEVICE_PLUGIN: spec.sandbox_device_plugin.enabled and not is_kata,
        marks.KATA_DEVICE_PLUGIN: spec.kata_sandbox_device_plugin.enabled and is_kata,
    }
    chosen = [name for name, is_on in switches.items() if is_on and spec.sandbox_workloads.enabled]
    return [*chosen, marks.SANDBOX_VALIDATOR] if chosen and spec.validator.enabled else chosen


def mounted_file_by_file(spec: Spec) -> set[str]:
    """Names of the ConfigMaps whose keys must be in `Site.config_keys`."""
    build = driver_build(spec)
    names = set(build.config_maps.values() if build else ())
    if isinstance(spec, ClusterPolicySpec) and marks.VGPU_MANAGER in vm_components(spec):
        names.add(spec.vgpu_manager.kernel_module_config.name)
    return names - {""}


def driver_daemonsets(name: str, spec: Spec, site: Site) -> list[Obj]:
    """The driver's DaemonSets, as they are among `manifests`."""
    build = driver_build(spec)
    if isinstance(spec, NVIDIADriverSpec):
        objects = _driver_pool(name, spec, site)
    else:
        stack = Stack("ClusterPolicy", site, spec.daemonsets)
        objects = _finished(stack, driver_manifests(stack, build) if build else [])
    return [obj for obj in objects if obj["kind"] == "DaemonSet"]


def _driver_pool(name: str, spec: NVIDIADriverSpec, site: Site) -> list[Obj]:
    daemonsets = DaemonSets(
        labels=spec.labels,
        annotations=spec.annotations,
        tolerations=spec.tolerations,
        priority_class_name=spec.priority_class_name,
    )
    build = driver_build(spec)
    stack = Stack("NVIDIADriver", site, daemonsets, pool=name)
    return _finished(stack, driver_manifests(stack, build) if build else [])


def _device_plugin_stack(spec: ClusterPolicySpec, site: Site) -> list[Obj]:
    stack = Stack("ClusterPolicy", site, spec.daemonsets)
    uses_nri = spec.cdi.enabled and spec.cdi.nri_plugin_enabled
    has_runtime_class = not uses_nri and (spec.cdi.enabled or {site.runtime, *site.other_runtimes} != {"crio"})
    has_pools = spec.driver.use_nvidia_driver_crd and not spec.driver.use_precompiled
    has_our_driver = spec.driver.is_ours_to_deploy or has_pools
    if has_our_driver and not has_usual_driver_dir(spec):
        raise InputError(
            f"spec.hostPaths.driverInstallDir: our driver always goes to {DEFAULT_DRIVER_DIR}; "
            "leave this out, or turn off driver.enabled and driver.useNvidiaDriverCRD"
        )
    values = {
        "spec": spec,
        "uses_nri": uses_nri,
        "runtime_class": spec.operator.runtime_class if has_runtime_class else None,
        "awaits_our_driver": has_our_driver,
        "toolkits": toolkits(spec, site, uses_nri),
        "vgpu_variants": vgpu_variants(spec, site),
        "has_cc_manager": marks.CC_MANAGER in vm_components(spec),
    }
    switches = {
        marks.RUNTIME_CLASSES: not uses_nri,
        marks.TOOLKIT: spec.toolkit.enabled,
        marks.DEVICE_PLUGIN: spec.device_plugin.enabled,
        # MPS can be enabled only through the device plugin's ConfigMap.
        marks.MPS: spec.device_plugin.enabled and bool(spec.device_plugin.config.name),
        marks.VALIDATOR: spec.validator.enabled,
        marks.GFD: spec.gfd.enabled,
        marks.DCGM: spec.dcgm.enabled,
        marks.DCGM_EXPORTER: spec.dcgm_exporter.enabled,
        marks.MIG_MANAGER: spec.mig_manager.enabled,
        marks.NODE_STATUS_EXPORTER: spec.node_status_exporter.enabled,
        **dict.fromkeys(vm_components(spec), True),
    }
    # Without a driver DaemonSet, the ServiceAccount is still needed by old pods that an NVIDIADriver has not replaced
    # yet.
    driver_stack = stack if driver_build(spec) else replace(stack, site=replace(site, systems=()))
    driver = driver_manifests(driver_stack, _policy_build(spec)) if spec.driver.enabled else []
    others = [obj for name, is_on in switches.items() if is_on for obj in stack.render(name, **values)]
    return _finished(stack, stack.render(marks.CONFIG, spec=spec) + driver + others)


def _dra_stack(spec: GPUClusterSpec, site: Site) -> list[Obj]:
    stack = Stack("GPUCluster", site, spec.daemonsets)
    driver = spec.dra_driver
    offers_domains = driver.enabled and driver.compute_domains.enabled and site.has_compute_domains
    has_compute_domains = offers_domains or site.has_domain_claims
    gates = ",".join(f"{gate}={str(is_on).lower()}" for gate, is_on in sorted(driver.feature_gates.items()))
    values = {
        "spec": spec,
        "offers_domains": offers_domains,
        "has_compute_domains": has_compute_domains,
        "feature_gates": gates or None,
        "awaits_our_driver": has_usual_driver_dir(spec),
    }
    switches = {
        marks.CONFIG: True,
        marks.DEVICE_CLASSES: driver.enabled,
        marks.DRA_PLUGIN: driver.enabled,
        marks.COMPUTE_DOMAINS: has_compute_domains,
        marks.VALIDATOR: spec.validator.enabled,
        marks.DCGM: spec.dcgm.enabled,
        marks.DCGM_EXPORTER: spec.dcgm_exporter.enabled,
    }
    return _finished(stack, [obj for name, is_on in switches.items() if is_on for obj in stack.render(name, **values)])


def _finished(stack: Stack, objects: list[Obj]) -> list[Obj]:
    """The objects with their owner link, the migration's node affinity and the cluster's conventions added."""
    named = Counter((obj["kind"], obj["metadata"]["name"]) for obj in (*stack.owner_link(), *objects))
    for (_, name), count in named.items():
        if count > 1 or name == conventions.NAME:
            raise InputError(f"spec.configMaps: gpusteward needs the name {name} for a ConfigMap of its own")
    if stack.site.came_by_migration:
        objects = [only_on(obj, OFF_THEIR_NODES) for obj in objects]
    everything = (*stack.owner_link(), *objects) if objects else ()
    return [_with_made_as_annotation(conventions.conform(obj, stack.site.conventions)) for obj in everything]


def _with_made_as_annotation(obj: Obj) -> Obj:
    metadata = obj["metadata"]
    annotations = (metadata.get("annotations") or {}) | {marks.MADE_AS: f"{obj['kind']}/{metadata['name']}"}
    return obj | {"metadata": metadata | {"annotations": annotations}}


def has_usual_driver_dir(spec: ClusterPolicySpec | GPUClusterSpec) -> bool:
    return spec.host_paths.driver_install_dir.rstrip("/") == DEFAULT_DRIVER_DIR
