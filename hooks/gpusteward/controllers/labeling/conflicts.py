"""Mistakes in the policy that stop labeling, or stop only the assignment of driver owners."""

from dataclasses import dataclass

from gpusteward.controllers.labeling.discovery import counts_as_present
from gpusteward.controllers.labeling.policy import Policy
from gpusteward.controllers.labeling.rules import selecting_pools, with_deploy_labels, with_discovery
from gpusteward.fleet.nodes import NODE_METADATA, Node
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.labels import has_hardware
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.text import some_of

OVERLAPPING = "OverlappingDrivers"


@dataclass(frozen=True)
class Conflict:
    reason: str
    message: str


def bad_default_mode(policy: Policy) -> Conflict | None:
    if policy.default_mode in ("", *keys.MODES):
        return None
    return Conflict(
        "BadDefaultMode",
        f"bad default mode: {policy.default_mode!r} is neither dra nor device-plugin, so no node is labeled",
    )


def owner_conflict(view: View, policy: Policy, has_grace_period: bool) -> Conflict | None:
    live = policy.live_drivers
    if names := [pool.name for pool in live if pool.is_default and pool.selector]:
        problem = f"default driver with selector: {some_of(names)} is the default and has a nodeSelector"
        return _conflict("DefaultDriverWithSelector", problem)
    if names := [pool.name for pool in live if keys.OWNER in dict(pool.selector)]:
        problem = f"reserved selector key: the nodeSelector of {some_of(names)} uses {keys.OWNER}"
        return _conflict("ReservedSelectorKey", problem)
    if len(names := [pool.name for pool in live if pool.is_default]) > 1:
        return _conflict("SeveralDefaultDrivers", f"several default drivers: {some_of(names)} all have default: true")
    can_overlap = sum(not pool.is_default for pool in live) > 1
    if can_overlap and (overlaps := view.groups(NODE_METADATA, Overlaps(policy, has_grace_period))):
        return _conflict(OVERLAPPING, f"overlapping drivers: {overlaps[0]} select the same node")
    return None


def _conflict(reason: str, problem: str) -> Conflict:
    return Conflict(reason, f"{problem}; no node's driver owner changes until that is fixed")


@dataclass(frozen=True)
class Overlaps:
    """An index of the nodes that several pools select, by the names of those pools."""

    policy: Policy
    has_grace_period: bool

    def __call__(self, node: Node) -> list[str]:
        hardware = counts_as_present(node) if self.has_grace_period else has_hardware(node.labels)
        # A selector may name a label that the earlier steps set.
        labels = with_deploy_labels(with_discovery(node.labels, self.policy, hardware), self.policy)
        pools = selecting_pools(labels, self.policy)
        return [" and ".join(pool.name for pool in pools)] if len(pools) > 1 else []
