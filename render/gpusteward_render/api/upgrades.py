"""How a changed driver reaches the nodes."""

from pydantic import Field

from gpusteward_render.api.base import Model
from gpusteward_render.api.common import CountOrPercent
from gpusteward_render.api.drain import DrainPolicy
from gpusteward_render.api.rollout import Rollout


class WaitForCompletion(Model):
    pod_selector: str = Field(
        "", description="Label selector of the pods that may finish before their node is upgraded. Empty means no wait."
    )
    timeout_seconds: int = Field(
        0, ge=0, description="How long to wait for the selected pods before the upgrade continues. 0 means no limit."
    )


class PodDeletion(DrainPolicy):
    timeout_seconds: int = Field(300, ge=0, description="How long evicting the pods may take. 0 means no limit.")


class Drain(PodDeletion):
    enable: bool = Field(False, description="Drain the node if evicting its GPU pods fails.")
    pod_selector: str = Field("", description="Label selector of the pods that the drain evicts. Empty means all pods.")


class UpgradePolicy(Model):
    auto_upgrade: bool = Field(
        True,
        description="Upgrade the driver automatically, node by node. If false, a node keeps its driver until you "
        "delete its driver pod.",
    )
    max_parallel_upgrades: int = Field(
        1, ge=0, description="How many nodes are upgraded at the same time. 0 means no limit."
    )
    max_unavailable: CountOrPercent = Field(
        "25%",
        description="No upgrade starts while this many of the driver's nodes are cordoned or not ready: a count, or "
        "a percentage rounded up.",
    )
    wait_for_completion: WaitForCompletion = Field(
        default_factory=WaitForCompletion,
        description="Pods that are given time to finish before any pod is evicted from their node.",
    )
    pod_deletion: PodDeletion = Field(
        default_factory=PodDeletion,
        description="How the pods that use a GPU are evicted before the driver is replaced.",
    )
    drain: Drain = Field(
        default_factory=Drain,
        description="An optional drain of the node, which follows if evicting its GPU pods fails.",
    )
    rollout: Rollout = Field(default_factory=Rollout, description="In which order, and when, the nodes are upgraded.")


class OptInUpgradePolicy(UpgradePolicy):
    auto_upgrade: bool = Field(False, description=UpgradePolicy.model_fields["auto_upgrade"].description)
