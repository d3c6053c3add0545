"""Reads what a spec's manifests depend on from the cluster, and finds what is missing or unsupported."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gpusteward.controllers.labeling.migration import by_served_by, is_migrating
from gpusteward.controllers.labeling.policy import read_policy
from gpusteward.controllers.labeling.report import OTHER_STACK
from gpusteward.controllers.operands import owned
from gpusteward.controllers.operands.claims import why_domains_are_needed
from gpusteward.controllers.operands.node_groups import NodeGroups, Runtime, read_runtime
from gpusteward.controllers.operands.owned import OperandSet, component_of, is_stable_driver
from gpusteward.controllers.operands.render_inputs import RenderInputs
from gpusteward.fleet import other_stacks
from gpusteward.fleet.active_policy import why_nvidia_operator_is_active
from gpusteward.fleet.conventions import conventions_in
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.gates import gets_a_driver
from gpusteward.runtime.engine.view import Snapshot, View
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, CONFIG_MAP, DAEMON_SET, NAMESPACE, Kind
from gpusteward.runtime.kube.objects import Obj, dig, identity, labels_of, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import some_of
from gpusteward_render.api.components import DEFAULT_DRIVER_DIR
from gpusteward_render.api.kinds.clusterpolicy import ClusterPolicySpec
from gpusteward_render.api.kinds.gpucluster import GPUClusterSpec
from gpusteward_render.api.kinds.nvidiadriver import NVIDIADriverSpec
from gpusteward_render.operands import marks
from gpusteward_render.operands.needs import needed_by
from gpusteward_render.operands.placement import requires
from gpusteward_render.operands.site import Site, System, system_served
from gpusteward_render.operands.stacks import (
    OFF_THEIR_NODES,
    Spec,
    driver_build,
    has_usual_driver_dir,
    mounted_file_by_file,
    vm_components,
)
from gpusteward_render.operands.toolkit import DAEMONSET, RUNTIMES, chosen_runtime

ADMIN_ACCESS = "resource.kubernetes.io/admin-access"
NO_DRA_API = "DRANotServed"
_EVERYTHING = (*marks.COMPONENTS, marks.OWNER_LINK)

# Only whether these are served matters, so the selector matches next to nothing.
_COMPUTE_DOMAIN_APIS = [
    Source(Kind("resource.nvidia.com/v1beta1", kind), fields="metadata.name=-", metadata_only=True, keep=identity)
    for kind in ("ComputeDomain", "ComputeDomainClique")
]


@dataclass(frozen=True)
class SiteProblem:
    reason: str
    message: str


@dataclass
class SiteSurvey:
    site: Site
    missing: list[SiteProblem] = field(default_factory=list)
    unsupported: list[SiteProblem] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    # Components that are left exactly as they are: neither applied nor pruned.
    frozen: set[str] = field(default_factory=set)
    runtime: Runtime | None = None
    # Why something that the spec turns off is still rendered.
    waiting: str | None = None
    # The nodes that have yet to be migrated from NVIDIA's operator.
    unmigrated_nodes: str = ""


def survey(view: View, owner: Obj, spec: Spec, operand_set: OperandSet, live: Sequence[Obj]) -> SiteSurvey:
    fleet = NodeGroups.read(view)
    found = SiteSurvey(Site(operand_set.namespace, conventions=conventions_in(view, operand_set.namespace)))
    daemonsets = [obj for obj in live if obj["kind"] == DAEMON_SET.name]
    # The flag stays after the migration, since a change to the templates would restart every pod.
    if is_migrating(view, read_policy(view, "")) or any(requires(obj, OFF_THEIR_NODES) for obj in daemonsets):
        found.site = replace(found.site, came_by_migration=True)
    if fleet.served_by_values - {marks.OURS}:
        nodes = (n for who in (marks.THEIRS, marks.NOBODY) for n in view.select(NODE_METADATA, by_served_by, who))
        found.unmigrated_nodes = some_of(node.name for node in nodes)
    if not fleet.is_discovered:
        message = (
            "no node has the labels of node feature discovery, so no GPU can be found; install it (nfd.sigs.k8s.io)"
        )
        found.missing.append(SiteProblem("NFDLabelsMissing", message))
    match spec:
        case ClusterPolicySpec():
            _for_device_plugin(found, view, fleet, owner, spec, daemonsets)
            _for_virtual_machines(found, fleet, spec, daemonsets)
            systems = fleet.systems_in_mode(keys.DEVICE_PLUGIN)
        case GPUClusterSpec():
            _for_dra(found, view, spec, live)
            _for_driver_dir(found, view, fleet, spec)
            systems = fleet.systems_in_mode(keys.DRA)
        case NVIDIADriverSpec():
            _for_pool(found, view, spec)
            systems = fleet.systems_needing_driver(operand_set.pool)
    if not isinstance(spec, GPUClusterSpec):
        _for_driver(found, view, fleet, spec, operand_set, daemonsets)
    _for_mounted_files(found, view, spec)
    if not isinstance(spec, NVIDIADriverSpec):
        served = view.served_as(owned.source_of(owned.SERVICE_MONITOR, operand_set.namespace))
        found.site = replace(found.site, has_service_monitors=served is not None)
    if not daemonsets:
        _for_first_pods(found, view, spec)
    if any(system and system.id == "rhcos" for system in systems):
        found.unsupported.insert(0, SiteProblem("OpenShift", "we label OpenShift's nodes, but deploy no pods for them"))
        found.frozen |= set(_EVERYTHING)
    return found


def _for_first_pods(found: SiteSurvey, view: View, spec: Spec) -> None:
    roles = {other_stacks.DRIVER} if driver_build(spec) else set()
    match spec:
        case ClusterPolicySpec(device_plugin=plugin) if plugin.enabled:
            roles.add(other_stacks.PLUGIN)
        case GPUClusterSpec() if spec.dra_driver.enabled:
            roles.add(other_stacks.PLUGIN)
    # A migration that is being undone has just deleted our DaemonSets, and our caches may not yet show why.
    if found.site.came_by_migration and why_nvidia_operator_is_active(Snapshot.uncached(view)):
        found.frozen |= set(_EVERYTHING)
    site = found.site
    other = other_stacks.pod_behind_our_gates(view, roles, site.namespace, is_migrating=site.came_by_migration)
    if other and not read_policy(view, "").takes_over:
        message = (
            f"{other}, which NVIDIA's operator left, serves a node that our pods would go to. Remove its pods, or set "
            "takeOverNodes in the policy"
        )
        found.missing.insert(0, SiteProblem(OTHER_STACK, message))
        found.frozen |= set(_EVERYTHING)


def _for_driver(
    found: SiteSurvey,
    view: View,
    fleet: NodeGroups,
    spec: ClusterPolicySpec | NVIDIADriverSpec,
    operand_set: OperandSet,
    daemonsets: Sequence[Obj],
) -> None:
    driver = spec.driver if isinstance(spec, ClusterPolicySpec) else spec
    if driver.enabled and not driver.is_ours_to_deploy:
        message = (
            "we deploy a precompiled driver only once its version names a branch, such as 595; one that we deployed "
            "before stays until you set enabled: false"
        )
        found.unsupported.append(SiteProblem("PrecompiledDriver", message))
        found.frozen.add(marks.DRIVER)
    if not driver_build(spec):
        return
    needed, deployed = fleet.systems_needing_driver(operand_set.pool), _deployed_systems(daemonsets, marks.DRIVER)
    if None in needed or (driver.use_precompiled and not all(system and system.kernel for system in needed)):
        message = "some GPU nodes lack the OS labels of node feature discovery, which choose the driver's image"
        found.missing.append(SiteProblem("OSLabelsMissing", message))
        # Those nodes would be left with a pod that has no successor.
        if driver.use_precompiled and not all(system.kernel for system in deployed):
            found.frozen.add(marks.DRIVER)
    # With this setting 0.1.0 left the driver to its users, whose nodes have our gates already.
    if driver.use_precompiled and not deployed and not read_policy(view, "").takes_over:
        gated = (node for node in view.all(NODE_METADATA) if gets_a_driver(node.labels))
        if other := other_stacks.any_foreign_driver(view, gated):
            message = f"{other} already brings a driver to the GPU nodes. Remove it, or set takeOverNodes in the policy"
            found.missing.append(SiteProblem(OTHER_STACK, message))
            found.frozen.add(marks.DRIVER)
    systems = tuple(sorted({*filter(None, needed), *filter(fleet.may_have, deployed)}))
    found.site = replace(found.site, systems=systems)


def _deployed_systems(daemonsets: Sequence[Obj], component: str) -> list[System]:
    # Read from the selector, which is immutable.
    selectors = (
        dig(obj, "spec", "selector", "matchLabels")
        for obj in daemonsets
        if component_of(obj) == component and not is_stable_driver(obj)
    )
    return [system_served(s) for s in selectors if {marks.OS_ID, marks.OS_VERSION} <= set(s or ())]


def _for_mounted_files(found: SiteSurvey, view: View, spec: Spec) -> None:
    inline = {} if isinstance(spec, NVIDIADriverSpec) else spec.config_maps
    config_keys = {}
    for name in sorted(mounted_file_by_file(spec)):
        if name in inline:
            config_keys[name] = tuple(sorted(inline[name]))
        elif config := _config_map(view, found.site.namespace, name):
            config_keys[name] = config["keys"]
        else:
            found.missing.append(_lacking(name, "the driver", found.site.namespace))
            found.frozen |= {marks.DRIVER, marks.VGPU_MANAGER}
    found.site = replace(found.site, config_keys=tuple(config_keys.items()))


def note_missing_config_maps(found: SiteSurvey, view: View, spec: Spec, rendered: Sequence[Obj]) -> None:
    """Adds the ConfigMaps that pods need and lack. We may not read Secrets, so a stuck pod reveals a missing Secret."""
    names = {needed.name for needed in needed_by(rendered) if needed.kind == CONFIG_MAP.name}
    for name in sorted(names - mounted_file_by_file(spec)):
        if not _config_map(view, found.site.namespace, name):
            found.missing.append(_lacking(name, "a pod", found.site.namespace))


def _config_map(view: View, namespace: str, name: str) -> Obj | None:
    return next(iter(view.all(Source(CONFIG_MAP, namespace, fields=f"metadata.name={name}", keep=keep_keys))), None)


def _lacking(name: str, user: str, namespace: str) -> SiteProblem:
    return SiteProblem("ConfigMapMissing", f"{user} needs the ConfigMap {name} in {namespace}; create it")


def keep_keys(config: Obj) -> Obj:
    names = tuple(sorted({*(config.get("data") or ()), *(config.get("binaryData") or ())}))
    return identity(config) | {"keys": names}


def _for_device_plugin(
    found: SiteSurvey, view: View, fleet: NodeGroups, owner: Obj, spec: ClusterPolicySpec, daemonsets: Sequence[Obj]
) -> None:
    found.runtime = read_runtime(view, fleet, dig(owner, "status", "containerRuntime"))
    if found.runtime:
        found.site = _with_runtimes(found.site, found.runtime.name, fleet.labeled_runtimes, daemonsets)
    elif spec.toolkit.enabled and not chosen_runtime(spec.toolkit):
        # A guess would be started on the first node to join, and would write another runtime's configuration.
        found.frozen.add(marks.TOOLKIT)
        if fleet.systems_in_mode(keys.DEVICE_PLUGIN):
            message = "the GPU nodes report no container runtime that we know; set RUNTIME in toolkit.env"
            found.missing.append(SiteProblem("RuntimeUnknown", message))
    names_socket = any(variable.name.endswith("_SOCKET") for variable in spec.toolkit.env)
    uses_nri = spec.cdi.enabled and spec.cdi.nri_plugin_enabled
    if found.runtime and found.runtime.is_k3s and spec.toolkit.enabled and not (names_socket or uses_nri):
        message = (
            "on k3s and RKE2, set CONTAINERD_SOCKET=/run/k3s/containerd/containerd.sock and "
            "CONTAINERD_CONFIG=/var/lib/rancher/<k3s or rke2>/agent/etc/containerd/config.toml in toolkit.env"
        )
        found.missing.append(SiteProblem("RuntimePathsMissing", message))
        # At the usual paths it would reconfigure and restart some other containerd, such as Docker's.
        found.frozen.add(marks.TOOLKIT)
    if driver_build(spec):
        found.site = replace(found.site, rival_pools=_rival_pools(view, fleet, owner))
        if found.site.rival_pools:
            found.remarks.append(f"NVIDIADriver {some_of(found.site.rival_pools)} keeps its nodes until it is deleted")


def _with_runtimes(site: Site, reported: str, labeled: set[str], daemonsets: Sequence[Obj]) -> Site:
    """A deployed toolkit keeps its runtime and is not removed, so that nodes that come and go disturb no other node."""
    deployed = {name_of(obj): _runtime_served(obj) for obj in daemonsets if component_of(obj) == marks.TOOLKIT}
    # A node with any runtime other than containerd is about to get the runtime label.
    first = (deployed.pop(DAEMONSET, "") if labeled or reported != "containerd" else "") or reported
    deployed.pop(DAEMONSET, "")
    others = {reported, *labeled, *deployed.values()} - {first, ""}
    return replace(site, runtime=first, other_runtimes=tuple(sorted(others)))


def _runtime_served(toolkit: Obj) -> str:
    if name_of(toolkit) != DAEMONSET:
        return labels_of(toolkit).get(marks.RUNTIME, "")
    if inputs := RenderInputs.on(toolkit):
        return inputs.runtime
    variables = (v for c in toolkit["spec"]["template"]["spec"]["containers"] for v in c.get("env", ()))
    return next((v["value"] for v in variables if v["name"] == "RUNTIME" and v.get("value") in RUNTIMES), "")


def _for_virtual_machines(
    found: SiteSurvey, fleet: NodeGroups, spec: ClusterPolicySpec, daemonsets: Sequence[Obj]
) -> None:
    components = vm_components(spec)
    if spec.sandbox_workloads.enabled and not components:
        message = "we label the nodes for virtual machines, but none of the VM and Kata components is enabled"
        found.unsupported.append(SiteProblem("SandboxWorkloads", message))
    kept = filter(fleet.may_have, _deployed_systems(daemonsets, marks.VGPU_MANAGER))
    found.site = replace(found.site, vgpu_systems=tuple(sorted({*filter(None, fleet.vgpu_systems), *kept})))
    if marks.VGPU_MANAGER in components and not spec.vgpu_manager.has_image:
        message = "NVIDIA publishes no image of the vGPU manager; build one, and set its repository and version"
        found.missing.append(SiteProblem("ImageMissing", message))
        found.frozen.add(marks.VGPU_MANAGER)
    if marks.VGPU_DEVICE_MANAGER in components and fleet.vgpu_systems and not spec.vgpu_device_manager.config.name:
        message = "no vGPU is made until vgpuDeviceManager.config names a ConfigMap with layouts"
        found.missing.append(SiteProblem("ConfigMapMissing", message))


def _rival_pools(view: View, fleet: NodeGroups, owner: Obj) -> tuple[str, ...]:
    """The NVIDIADrivers that still own nodes in device-plugin mode, though labeling no longer assigns owners.

    The ClusterPolicy's driver avoids only their nodes. If it avoided every node with an owner label, turning on
    useNvidiaDriverCRD would stop every driver at once.
    """
    if not (owners := fleet.pools_in_mode(keys.DEVICE_PLUGIN)):
        return ()
    policy = read_policy(view, "")
    pools = () if policy.assigns_owners else tuple(sorted(owners & {pool.name for pool in policy.live_drivers}))
    # The labels may instead be the first effect of a change to the policy that our caches have yet to show.
    latest = view.fetch(Source(CLUSTER_POLICY, fields=f"metadata.name={name_of(owner)}")) if pools else ()
    return () if any(dig(p, "spec", "driver", "useNvidiaDriverCRD") for p in latest) else pools


def _for_pool(found: SiteSurvey, view: View, spec: NVIDIADriverSpec) -> None:
    if spec.driver_type == "vgpu-host-manager":
        found.unsupported.append(SiteProblem("SandboxWorkloads", "we deploy no vGPU host driver"))
        found.frozen |= {marks.DRIVER} if spec.enabled else set()
    if not read_policy(view, "").assigns_owners:
        message = "it is given no nodes until there is a GPUCluster, or a ClusterPolicy with driver.useNvidiaDriverCRD"
        found.missing.append(SiteProblem("NoPolicyUsesIt", message))


def _for_driver_dir(found: SiteSurvey, view: View, fleet: NodeGroups, spec: GPUClusterSpec) -> None:
    if has_usual_driver_dir(spec):
        return
    deployed = view.groups(owned.source_of(DAEMON_SET, found.site.namespace), _by_pool)
    if pools := fleet.pools_in_mode(keys.DRA).intersection(deployed):
        message = (
            f"NVIDIADriver {some_of(pools)} puts its driver in {DEFAULT_DRIVER_DIR}, where validation does not look; "
            "leave out hostPaths.driverInstallDir, or turn that driver off"
        )
        found.missing.append(SiteProblem("DriverDirDiffers", message))


def _by_pool(daemonset: Obj) -> list[str]:
    return [labels_of(daemonset).get(marks.DRIVER_POOL, "")]


def _for_dra(found: SiteSurvey, view: View, spec: GPUClusterSpec, live: Sequence[Obj]) -> None:
    namespace = found.site.namespace
    served = view.served_as(owned.source_of(owned.DEVICE_CLASS, namespace))
    if served is None:
        message = "the cluster does not serve resource.k8s.io; use Kubernetes 1.34 or later, or turn on its beta API"
        found.missing.insert(0, SiteProblem(NO_DRA_API, message))
        found.frozen |= set(_EVERYTHING)
        return
    domains = spec.dra_driver.compute_domains
    wants_domains = spec.dra_driver.enabled and domains.enabled
    has_domains = wants_domains and all(map(view.served_as, _COMPUTE_DOMAIN_APIS))
    found.site = replace(found.site, dra_api_version=served.api_version, has_compute_domains=has_domains)
    if spec.dra_driver.enabled and not domains.enabled and marks.COMPUTE_DOMAINS in map(component_of, live):
        found.waiting = why_domains_are_needed(view)
        found.site = replace(found.site, has_domain_claims=bool(found.waiting))
    if wants_domains and not has_domains:
        message = "compute domains need NVIDIA's CRDs computedomains and computedomaincliques of resource.nvidia.com"
        if "enabled" in domains.model_fields_set:
            found.missing.append(SiteProblem("ComputeDomainCRDsMissing", f"{message}; install them"))
        else:
            found.remarks.append(f"{message}, and are left out")
    switches = {
        marks.VALIDATOR: spec.validator.enabled,
        marks.DCGM: spec.dcgm.enabled,
        marks.DCGM_EXPORTER: spec.dcgm_exporter.enabled,
    }
    claiming = {component for component, is_on in switches.items() if is_on}
    found_namespace = view.get(Source(NAMESPACE, fields=f"metadata.name={namespace}"), namespace) if claiming else None
    if found_namespace and labels_of(found_namespace).get(ADMIN_ACCESS) != "true":
        message = (
            f"{some_of(claiming)} need admin access to GPUs: kubectl label namespace {namespace} {ADMIN_ACCESS}=true"
        )
        found.missing.append(SiteProblem("AdminAccessMissing", message))
        found.frozen |= claiming
