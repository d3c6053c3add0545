"""What labeling needs to know of our resources, as one small value."""

from dataclasses import dataclass

from gpusteward.fleet.active_policy import elect
from gpusteward.fleet.retention import is_forced
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, GPU_CLUSTER, NVIDIA_DRIVER
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, identity, is_deleting, name_of
from gpusteward.runtime.kube.source import Source


@dataclass(frozen=True)
class DevicePluginStack:
    uses_driver_pools: bool
    auto_upgrade: bool
    sandboxed: bool
    default_workload: str
    kata: bool
    disables_mig_by_default: bool
    has_driver: bool
    has_plugin: bool
    has_toolkit: bool = True
    # Whether a migration may move nodes, whether or not the policy deploys a driver.
    moves_nodes: bool = False
    is_migrating: bool = False
    name: str = ""


@dataclass(frozen=True)
class DriverPool:
    name: str
    is_default: bool
    selector: frozenset[tuple[str, str]]
    auto_upgrade: bool
    is_live: bool
    has_driver: bool


@dataclass(frozen=True)
class Policy:
    device_plugin: DevicePluginStack | None
    has_dra: bool
    drivers: tuple[DriverPool, ...]
    default_mode: str
    has_dra_plugin: bool = False
    # The modes whose policy takes nodes from other stacks, and those whose policy lets the stack leave a busy node.
    takes_over: frozenset[str] = frozenset()
    forces_removal: frozenset[str] = frozenset()

    @property
    def exists(self) -> bool:
        return self.device_plugin is not None or self.has_dra

    @property
    def assigns_owners(self) -> bool:
        return self.has_dra or (self.device_plugin is not None and self.device_plugin.uses_driver_pools)

    @property
    def live_drivers(self) -> list[DriverPool]:
        return [driver for driver in self.drivers if driver.is_live]

    def has_driver_in(self, pool: str) -> bool:
        return any(driver.name == pool and driver.has_driver for driver in self.live_drivers)

    def upgrades_driver_of(self, pool: str) -> bool:
        """Whether the pool has autoUpgrade. The empty name stands for the ClusterPolicy's own driver."""
        if pool:
            return any(driver.name == pool and driver.auto_upgrade for driver in self.live_drivers)
        return bool((stack := self.device_plugin) and not stack.uses_driver_pools and stack.auto_upgrade)

    def holder_of(self, pool: str) -> str:
        policy = self.device_plugin.name if self.device_plugin else ""
        return f"{NVIDIA_DRIVER.name}/{pool}" if pool else f"{CLUSTER_POLICY.name}/{policy}"


def _stack(policy: Obj) -> Obj:
    spec = policy.get("spec")
    mig_config = dig(spec, "migManager", "config")
    stack = DevicePluginStack(
        uses_driver_pools=dig(spec, "driver", "useNvidiaDriverCRD", default=False),
        auto_upgrade=dig(spec, "driver", "enabled", default=True)
        and dig(spec, "driver", "upgradePolicy", "autoUpgrade", default=False),
        sandboxed=dig(spec, "sandboxWorkloads", "enabled", default=False),
        default_workload=dig(spec, "sandboxWorkloads", "defaultWorkload", default="container"),
        kata=dig(spec, "sandboxWorkloads", "mode") == "kata",
        disables_mig_by_default=dig(spec, "migManager", "enabled", default=True)
        and mig_config is not None
        and dig(mig_config, "default", default="all-disabled") == "all-disabled",
        has_driver=_deploys_driver(dig(spec, "driver")),
        has_plugin=dig(spec, "devicePlugin", "enabled", default=True),
        has_toolkit=dig(spec, "toolkit", "enabled", default=True),
        moves_nodes=dig(spec, "driver", "upgradePolicy", "autoUpgrade", default=False),
        is_migrating=keys.MIGRATING in annotations_of(policy),
        name=name_of(policy),
    )
    return _permissions(policy) | {"stack": stack}


def _dra(policy: Obj) -> Obj:
    return _permissions(policy) | {"hasPlugin": dig(policy, "spec", "draDriver", "enabled", default=True)}


def _permissions(policy: Obj) -> Obj:
    return identity(policy) | {"takesOver": dig(policy, "spec", "takeOverNodes"), "isForced": is_forced(policy)}


def _deploys_driver(driver: Obj | None) -> bool:
    return bool(dig(driver, "enabled", default=True) and (dig(driver, "version") or not dig(driver, "usePrecompiled")))


def _pool(driver: Obj) -> Obj:
    pool = DriverPool(
        name=name_of(driver),
        is_default=dig(driver, "spec", "default", default=False),
        selector=frozenset(dig(driver, "spec", "nodeSelector", default={}).items()),
        auto_upgrade=dig(driver, "spec", "upgradePolicy", "autoUpgrade", default=True),
        is_live=not is_deleting(driver),
        has_driver=_deploys_driver(driver.get("spec")),
    )
    return identity(driver) | {"pool": pool}


# These keep only what the rules read, so a new image tag or a status write recomputes no node.
_CLUSTER_POLICIES = Source(CLUSTER_POLICY, keep=_stack)
_GPU_CLUSTERS = Source(GPU_CLUSTER, keep=_dra)
_DRIVERS = Source(NVIDIA_DRIVER, keep=_pool)


def read_policy(view: View, default_mode: str) -> Policy:
    active, dra = elect(view.all(_CLUSTER_POLICIES)), elect(view.all(_GPU_CLUSTERS))
    by_mode = {mode: policy for mode, policy in ((keys.DEVICE_PLUGIN, active), (keys.DRA, dra)) if policy}
    return Policy(
        device_plugin=active["stack"] if active else None,
        has_dra=dra is not None,
        drivers=tuple(driver["pool"] for driver in view.all(_DRIVERS)),
        default_mode=default_mode,
        has_dra_plugin=bool(dra and dra["hasPlugin"]),
        takes_over=frozenset(mode for mode, policy in by_mode.items() if policy["takesOver"]),
        forces_removal=frozenset(mode for mode, policy in by_mode.items() if policy["isForced"]),
    )
