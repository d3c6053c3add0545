from typing import Literal

from pydantic import Field

from gpusteward_render.api.base import Column, Definition, Model, Rule
from gpusteward_render.api.common import (
    CountOrPercent,
    Labels,
    LabelValue,
    NameReference,
)
from gpusteward_render.api.drain import DrainPolicy
from gpusteward_render.api.node_work import Packages, RebootProgram
from gpusteward_render.api.rollout import RollingStatus, Rollout


class NodeSetupSpec(Model):
    cel_rules = (
        Rule("(has(self.packages) && size(self.packages) > 0) || has(self.migConfig)", "give a package or migConfig"),
    )

    node_selector: Labels = Field(
        default_factory=dict,
        description="Labels of the nodes to set up. Empty selects every Linux node. A control-plane node is selected "
        "only if these labels include its role or its hostname.",
    )
    packages: Packages = Field([], description="The packages to run on each node, in this order. Each runs as a Job.")
    mig_config: LabelValue | None = Field(
        None,
        min_length=1,
        description="The MIG layout to give each node after its packages, on nodes that join later too. A node that "
        "has another layout is drained first.",
    )
    max_unavailable: CountOrPercent = Field(
        1, description="How many nodes are set up at once: a count, or a percentage rounded up. 0 pauses the rollout."
    )
    max_failed_nodes: int = Field(
        3,
        ge=1,
        description="Any failure stops the rollout, but new nodes still get the packages that have succeeded on "
        "another node. That also stops once this many nodes have failed.",
    )
    runtime_required: bool = Field(
        False,
        description="Remove the runtime-required taint (the chart value runtimeRequiredTaint) from a selected node "
        "once its packages have run.",
    )
    image_pull_secrets: list[NameReference] = Field(
        default_factory=list, description="Image pull Secrets for the packages. They must be in the operand namespace."
    )
    drain: DrainPolicy = Field(
        default_factory=DrainPolicy,
        description="How a node is drained for migConfig, and for a package that sets `drain` or `reboot`.",
    )
    reboot_with: RebootProgram = Field(
        default_factory=RebootProgram, description="How a node is rebooted after a package that sets `reboot`."
    )
    rollout: Rollout = Field(default_factory=Rollout, description="In which order, and when, the nodes are set up.")


class NodeStatus(Model):
    name: str = Field(description="Name of the node.")
    state: Literal["Failed", "Stuck", "Draining", "Running", "Waiting"] = Field(
        description="State of the work on this node."
    )
    message: str = Field(description="The package or step that the node is at, and why the node is in this state.")


class NodeSetupStatus(RollingStatus):
    selected_nodes: int | None = Field(None, description="How many nodes the NodeSetup selects.")
    complete_nodes: int | None = Field(None, description="How many of the selected nodes have every package.")
    failed_nodes: int | None = Field(None, description="The number of nodes on which a package has failed.")
    nodes: list[NodeStatus] | None = Field(None, description="Up to 20 nodes that have failed or are being worked on.")
    tainted_nodes: list[str] | None = Field(
        None,
        description="While the NodeSetup is being deleted: up to 100 of the nodes that had not finished, and so "
        "keep the runtime-required taint.",
    )


DEFINITION = Definition(
    kind="NodeSetup",
    plural="nodesetups",
    short_names=("gsns",),
    description="Runs setup Jobs on the selected nodes, and can keep workloads off a new node until they have "
    "finished.",
    spec=NodeSetupSpec,
    status=NodeSetupStatus,
    columns=(
        Column("State", '.status.conditions[?(@.type=="Complete")].reason'),
        Column("Selected", ".status.selectedNodes", "integer"),
        Column("Complete", ".status.completeNodes", "integer"),
        Column("Failed", ".status.failedNodes", "integer"),
        Column("Message", '.status.conditions[?(@.type=="Complete")].message', wide=True),
    ),
    # The name becomes part of an annotation's key on its nodes.
    max_name_length=57,
    needs_spec=True,
)
