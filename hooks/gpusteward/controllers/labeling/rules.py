"""NVIDIA's labeling rules, as pure functions of one node's labels and the policy."""

from gpusteward.controllers.labeling.policy import DevicePluginStack, DriverPool, Policy
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.gates import has_gate
from gpusteward.fleet.vendors.nvidia.labels import has_present_label

Labels = dict[str, str]

_WORKLOADS = ("container", "vm-passthrough", "vm-vgpu")
_MIG_PRODUCTS = ("h100", "a100", "a30")


def with_discovery(labels: Labels, policy: Policy, hardware: bool) -> Labels:
    if not hardware:
        return labels | {keys.PRESENT: "false"} if has_present_label(labels) else labels
    return {keys.MODE: _first_mode(policy)} | labels | {keys.PRESENT: "true"}


def _first_mode(policy: Policy) -> str:
    if policy.device_plugin and policy.has_dra:
        return policy.default_mode or keys.DEVICE_PLUGIN
    return keys.DRA if policy.has_dra else keys.DEVICE_PLUGIN


def with_deploy_labels(labels: Labels, policy: Policy) -> Labels:
    if not has_present_label(labels):
        return _deploying(labels, frozenset())
    if labels.get(keys.MODE) == keys.DRA and policy.has_dra:
        return _deploying(labels, keys.DRA_SET, spared=keys.VGPU_MANAGER)
    if labels.get(keys.MODE) == keys.DEVICE_PLUGIN and policy.device_plugin:
        return _with_mig_default(_for_device_plugin(labels, policy.device_plugin), policy.device_plugin)
    return labels


def _for_device_plugin(labels: Labels, stack: DevicePluginStack) -> Labels:
    if labels.get(keys.OPT_OUT) == "false":
        return _deploying(labels, frozenset())
    match workload_of(labels, stack):
        case "vm-passthrough":
            return _deploying(labels, keys.KATA_PASSTHROUGH_SET if stack.kata else keys.KUBEVIRT_PASSTHROUGH_SET)
        case "vm-vgpu":
            return _deploying(labels, keys.VGPU_SET)
        case _:
            mig_manager = {keys.MIG_MANAGER: "true"} if _is_mig_capable(labels) else {}
            return mig_manager | _deploying(labels, keys.CONTAINER_SET, spared=keys.MIG_MANAGER)


def _deploying(labels: Labels, wanted: frozenset[str], spared: str = "") -> Labels:
    """The labels with exactly the wanted gates. A value that someone else set, such as `false` or a pause, stays."""
    unwanted = keys.DEPLOY_LABELS - wanted - {spared}
    kept = {key: value for key, value in labels.items() if key not in unwanted}
    return kept | {key: "true" for key in wanted if not has_gate(labels, key)}


def workload_of(labels: Labels, stack: DevicePluginStack) -> str:
    if not stack.sandboxed:
        return "container"
    return labels[keys.WORKLOAD] if labels.get(keys.WORKLOAD) in _WORKLOADS else stack.default_workload


def _is_mig_capable(labels: Labels) -> bool:
    if labels.get(keys.VGPU_HOST_DRIVER):
        return False
    if keys.MIG_CAPABLE in labels:
        return labels[keys.MIG_CAPABLE] == "true"
    return any(product in labels.get(keys.PRODUCT, "").lower() for product in _MIG_PRODUCTS)


def _with_mig_default(labels: Labels, stack: DevicePluginStack) -> Labels:
    if stack.disables_mig_by_default and not labels.get(keys.MIG_CONFIG) and _is_mig_capable(labels):
        return labels | {keys.MIG_CONFIG: "all-disabled"}
    return labels


def selecting_pools(labels: Labels, policy: Policy) -> list[DriverPool]:
    """The pools, other than the default, that claim this node. More than one is an overlap."""
    if not _takes_owner(labels, policy):
        return []
    return [pool for pool in policy.live_drivers if not pool.is_default and labels.items() >= pool.selector]


def _takes_owner(labels: Labels, policy: Policy) -> bool:
    policy_has_own_driver = policy.device_plugin is not None and not policy.device_plugin.uses_driver_pools
    return has_present_label(labels) and not (policy_has_own_driver and labels.get(keys.MODE) == keys.DEVICE_PLUGIN)


def with_owner(labels: Labels, policy: Policy) -> Labels:
    if not has_present_label(labels):
        return labels
    defaults = [pool for pool in policy.live_drivers if pool.is_default and _takes_owner(labels, policy)]
    pools = selecting_pools(labels, policy) or defaults
    return _with(labels, keys.OWNER, pools[0].name if pools else None)


def may_adopt_driver_pod(labels: Labels, policy: Policy) -> bool:
    """Whether a driver pod that belongs to no DaemonSet would have this node marked for an upgrade."""
    has_live_owner = any(pool.name == labels.get(keys.OWNER) for pool in policy.live_drivers)
    return has_live_owner and labels.get(keys.UPGRADE_STATE, "") in ("", "upgrade-done")


def with_auto_upgrade(annotations: Labels, labels: Labels, policy: Policy) -> Labels:
    stack = policy.device_plugin
    if stack is None or (stack.uses_driver_pools and not stack.sandboxed):
        owner = next((pool for pool in policy.drivers if pool.name == labels.get(keys.OWNER)), None)
        if owner is None:
            return annotations
        is_on = owner.auto_upgrade
    elif has_present_label(labels):
        is_on = stack.auto_upgrade and not stack.sandboxed
    else:
        return annotations
    return _with(annotations, keys.AUTO_UPGRADE, "true" if is_on else None)


def _with(mapping: Labels, key: str, value: str | None) -> Labels:
    return {k: v for k, v in mapping.items() if k != key} if value is None else mapping | {key: value}
