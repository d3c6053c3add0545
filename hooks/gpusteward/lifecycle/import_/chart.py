"""Converts values of NVIDIA's chart into the resources that the chart would create, as of its release 26.7."""

from dataclasses import dataclass, field
from typing import Any

from gpusteward.lifecycle.helm.values import overlaid
from gpusteward.lifecycle.import_.fields import is_empty_or_off
from gpusteward.lifecycle.import_.nvidia import at
from gpusteward.lifecycle.import_.report import ImportNotes
from gpusteward.runtime.kube.objects import Obj, dig, pick
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.errors import InputError

VERSION = "26.7"
DISCOVERY = "node-feature-discovery"

# The values that the chart reads. True stands for everything below a key.
Tree = dict[str, Any]


def _keys(names: str, **below: Tree) -> Tree:
    return dict.fromkeys(names.split(), True) | below


_IMAGE = "repository image version imagePullPolicy env"
_SIDECAR = f"enabled {_IMAGE} imagePullSecrets args"
_POD = f"{_SIDECAR} resources hostNetwork"
_STEPS = dict.fromkeys(("plugin", "cuda", "driver", "toolkit", "vfioPCI", "vgpuManager", "vgpuDevices"), _keys("env"))
_DRIVER_FILES = "repoConfig certConfig licensingConfig virtualTopology kernelModuleConfig secretEnv"
_FOR_RESOURCES = _keys(
    "kataManager",
    hostPaths=_keys("rootFS driverInstallDir kubeletRootDir"),
    operator=_keys("runtimeClass use_ocp_driver_toolkit"),
    daemonsets=_keys("labels annotations tolerations priorityClassName updateStrategy rollingUpdate"),
    validator=_keys(f"{_IMAGE} imagePullSecrets args resources hostNetwork", **_STEPS),
    mig=_keys("strategy"),
    psa=_keys("enabled"),
    cdi=_keys("enabled nriPluginEnabled"),
    driver=_keys(
        f"{_POD} {_DRIVER_FILES} kernelModuleType useOpenKernelModules usePrecompiled rdma",
        **_keys("startupProbe livenessProbe readinessProbe"),
        manager=_keys(_IMAGE),
        nvidiaDriverCRD=_keys("enabled deployDefaultCR driverType"),
        upgradePolicy=_keys("autoUpgrade maxParallelUpgrades maxUnavailable waitForCompletion gpuPodDeletion drain"),
    ),
    toolkit=_keys(f"enabled {_IMAGE} imagePullSecrets resources hostNetwork installDir"),
    devicePlugin=_keys(_POD, config=_keys("create name default data")),
    dcgmExporter=_keys(
        f"{_POD} annotations serviceMonitor service hostPID hpcJobMapping",
        **_keys("enablePodLabels enablePodUID podLabelAllowlistRegex"),
        config=_keys("create name data"),
    ),
    migManager=_keys(f"{_POD} gpuClientsConfig", config=_keys("create name default data")),
    gds=_keys(_SIDECAR),
    gdrcopy=_keys(_SIDECAR),
    sandboxWorkloads=_keys("enabled defaultWorkload mode"),
    vgpuManager=_keys(f"{_POD} kernelModuleConfig", driverManager=_keys(_IMAGE)),
    vfioManager=_keys(_POD, driverManager=_keys(_IMAGE)),
    vgpuDeviceManager=_keys(f"{_POD} config"),
    ccManager=_keys(f"{_POD} defaultMode"),
    draDriver=_keys("repository image version imagePullPolicy imagePullSecrets featureGates gpus computeDomains"),
    **dict.fromkeys(
        ("dcgm", "gfd", "nodeStatusExporter", "sandboxDevicePlugin", "kataSandboxDevicePlugin"), _keys(_POD)
    ),
)
# Values for the pod of NVIDIA's operator itself. Only those in _PLACEMENT have a counterpart in our chart.
_PLACEMENT = ("nodeSelector", "tolerations", "affinity", "priorityClassName")
_OF_ITS_OWN_POD = {
    "resources": "see controller.resources",
    "env": "see extraEnv and proxy",
    "labels": "see commonLabels and podLabels",
    "annotations": "see controller.podAnnotations",
    "imagePullSecrets": "see imagePullSecrets",
    "metrics": "see metrics.serviceMonitor",
}
_ONLY_ITS_OWN = ("repository", "image", "version", "imagePullPolicy", "logging", "cleanupCRD", "upgradeCRD")
_FOR_THE_RELEASE = _keys(
    f"{DISCOVERY} extraObjects nameOverride fullnameOverride",
    platform=_keys("openshift"),
    nfd=_keys("enabled nodefeaturerules"),
    clusterPolicy=_keys("deployCR"),
    gpuCluster=_keys("deployCR"),
    operator=_keys(" ".join((*_PLACEMENT, *_OF_ITS_OWN_POD, *_ONLY_ITS_OWN, "defaultGPUMode"))),
)
KEYS = frozenset({*_FOR_RESOURCES, *_FOR_THE_RELEASE})

# The chart's defaults that differ from those of its CRD, or from ours.
_DEFAULTS = {
    "driver": {"upgradePolicy": {"autoUpgrade": True}},
    "dcgm": {"enabled": False},
    "dcgmExporter": {"serviceMonitor": {"enabled": True}},
    "migManager": {"config": {"default": "all-disabled"}},
    "draDriver": {"computeDomains": {"enabled": True}},
}
_VM_DEFAULTS = {
    name: {"enabled": True}
    for name in ("vfioManager", "vgpuDeviceManager", "sandboxDevicePlugin", "kataSandboxDevicePlugin", "ccManager")
}


@dataclass(frozen=True)
class VendorRelease:
    """NVIDIA's resources and ConfigMaps, and what belongs in the values of our own chart."""

    objects: list[Obj] = field(default_factory=list)
    values: Obj = field(default_factory=dict)


def release_of(given: Obj, notes: ImportNotes) -> VendorRelease:
    values = _read_by_the_chart(given, overlaid(_FOR_RESOURCES, _FOR_THE_RELEASE), "", notes)
    spec = _read_by_the_chart(values, _FOR_RESOURCES, "", ImportNotes())
    spec = merged(_DEFAULTS | (_VM_DEFAULTS if _is_on(spec, "sandboxWorkloads", "enabled") else {}), spec)
    spec, config_maps = _without_inline_files(spec, notes)
    if (deletion := dig(spec, "driver", "upgradePolicy", "gpuPodDeletion")) is not None:
        spec = merged(spec, at("driver.upgradePolicy", {"gpuPodDeletion": None, "podDeletion": deletion}))
    pools = dig(spec, "driver", "nvidiaDriverCRD", default={})
    spec = merged(spec, at("driver.nvidiaDriverCRD", None))
    objects = [*config_maps, *_extra_objects(values, notes)]
    if _is_on(pools, "enabled"):
        if _is_on(pools, "deployDefaultCR", default=True):
            objects.append(_resource("v1alpha1", "NVIDIADriver", "default", _pool(spec, pools)))
        spec["driver"] = pick(spec["driver"], "enabled", "upgradePolicy") | {"useNvidiaDriverCRD": True}
    if _is_on(values, "gpuCluster", "deployCR"):
        parts = pick(spec, "draDriver", "dcgm", "dcgmExporter", "hostPaths", "daemonsets")
        objects.append(_resource("v1alpha1", "GPUCluster", "gpu-cluster", parts))
    if _is_on(values, "clusterPolicy", "deployCR", default=True):
        parts = {name: part for name, part in spec.items() if name != "draDriver" and part != {}}
        objects.append(_resource("v1", "ClusterPolicy", "cluster-policy", parts))
    return VendorRelease(objects, chart_values_of(values, notes))


def chart_values_of(values: Obj, notes: ImportNotes) -> Obj:
    """The values for our own chart that follow from NVIDIA's values and are not part of a resource."""
    if _is_on(values, "platform", "openshift"):
        notes.unsupported("platform.openshift is true, and gpusteward deploys no pods on OpenShift")
    operator = merged({}, dig(values, "operator", default={}))
    for name in (name for name in _OF_ITS_OWN_POD if not is_empty_or_off(operator.get(name))):
        notes.left_out(f"operator.{name}", f"it is for NVIDIA's own pod; {_OF_ITS_OWN_POD[name]}")
    its_own = [
        *(f"operator.{name}" for name in _ONLY_ITS_OWN if name in operator),
        *pick(values, "nameOverride", "fullnameOverride"),
    ]
    if its_own:
        notes.no_effect(", ".join(its_own), "it concerns only NVIDIA's operator itself")
    ours = {name: value for name, value in pick(operator, *_PLACEMENT).items() if value}
    if mode := operator.get("defaultGPUMode"):
        ours["defaultAllocationMode"] = mode
    if not _is_on(values, "nfd", "enabled", default=True):
        if values.get(DISCOVERY):
            notes.no_effect(DISCOVERY, "nfd.enabled is false")
        ours["nodeFeatureDiscovery"] = {"enabled": False}
    elif values.get(DISCOVERY):
        ours["nodeFeatureDiscovery"] = {"values": merged({}, values[DISCOVERY])}
    if _is_on(values, "nfd", "nodefeaturerules"):
        notes.left_out("nfd.nodefeaturerules", "keep the NodeFeatureRule nvidia-kernel-modules if you use its labels")
    return ours


def _read_by_the_chart(given: Obj, known: Tree, prefix: str, notes: ImportNotes) -> Obj:
    kept = {}
    for name, value in given.items():
        if name not in known:
            notes.no_effect(prefix + name, f"NVIDIA's chart {VERSION} does not read it")
        elif known[name] is True or value is None:
            kept[name] = value
        elif isinstance(value, dict):
            kept[name] = _read_by_the_chart(value, known[name], f"{prefix}{name}.", notes)
        else:
            raise InputError(f"{prefix}{name} must be a map")
    return kept


def _without_inline_files(spec: Obj, notes: ImportNotes) -> tuple[Obj, list[Obj]]:
    config_maps = []
    for part in (part for part in ("devicePlugin", "migManager", "dcgmExporter") if dig(spec, part, "config")):
        config = spec[part]["config"]
        if config.get("data") and config.get("create"):
            if not config.get("name"):
                raise InputError(f"{part}.config has data to create, and no name")
            data = {"dcgm-metrics.csv": config["data"]} if part == "dcgmExporter" else config["data"]
            config_maps.append(
                {"apiVersion": "v1", "kind": "ConfigMap", "metadata": pick(config, "name"), "data": data}
            )
        elif config.get("data"):
            notes.no_effect(f"{part}.config.data", "config.create is not true")
        spec = merged(spec, at(f"{part}.config", {"create": None, "data": None}))
    return spec, config_maps


def _extra_objects(values: Obj, notes: ImportNotes) -> list[Obj]:
    found = values.get("extraObjects") or []
    objects = []
    for index, obj in enumerate(found if isinstance(found, list) else [found]):
        if all(isinstance(dig(obj, *path), str) for path in (["apiVersion"], ["kind"], ["metadata", "name"])):
            objects.append(obj)
        else:
            notes.left_out(f"extraObjects[{index}]", "only Helm can render it; --from-release has the result")
    return objects


def _pool(spec: Obj, pools: Obj) -> Obj:
    driver = spec.get("driver", {})
    renamed = {
        "repoConfig": {"name": dig(driver, "repoConfig", "configMapName")},
        "virtualTopologyConfig": {"name": dig(driver, "virtualTopology", "config")},
    }
    return {
        "default": True,
        **{name: value for name, value in driver.items() if name not in ("enabled", "repoConfig", "virtualTopology")},
        **{name: value for name, value in renamed.items() if value["name"]},
        **pick(pools, "driverType"),
        **pick(spec.get("daemonsets"), "labels", "annotations", "tolerations"),
        **pick(spec, "gds", "gdrcopy"),
    }


def _resource(version: str, kind: str, name: str, spec: Obj) -> Obj:
    return {"apiVersion": f"nvidia.com/{version}", "kind": kind, "metadata": {"name": name}, "spec": spec}


def _is_on(values: Obj, *path: str, default: bool = False) -> bool:
    return dig(values, *path, default=default) in (True, "true")
