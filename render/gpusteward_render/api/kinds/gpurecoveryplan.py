from typing import Annotated, Literal

from pydantic import Field, WithJsonSchema

from gpusteward_render.api.base import Column, Definition, Model, Rule
from gpusteward_render.api.common import (
    CountOrPercent,
    DnsLabel,
    ImageReference,
    Labels,
    NameReference,
    ObjectName,
    PullPolicy,
    Seconds,
    Status,
    Timestamp,
    Toleration,
)
from gpusteward_render.api.node_work import BUSYBOX, RebootProgram, Verify
from gpusteward_render.api.rollout import Window

MAX_EVENTS = 1000
MAX_MESSAGES = 50
MAX_CLOSED_EVENTS = 100

ResetType = Literal["sbr", "slot", "amc"]
RecoveryType = Literal["sbr", "slot", "amc", "reflash", "gpu-reset", "reboot", "power-cycle", "replace"]
EventState = Literal[
    "waiting-approval", "missing-firmware", "blocked", "draining", "in-progress", "verifying", "succeeded", "failed"
]
Id = Annotated[str, Field(max_length=63, pattern=r"^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$")]
# The API server's own check of a date-time lets more through than we can read.
_MOMENT = r"^[1-9][0-9]{3}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$"
Moment = Annotated[Timestamp, WithJsonSchema({"type": "string", "format": "date-time", "pattern": _MOMENT})]
HostFolder = Annotated[str, Field(max_length=255, pattern=r"^/[-_./A-Za-z0-9]*$")]


class Selector(Model):
    recovery_type: RecoveryType | None = Field(
        None, description="Only events on this rung. power-cycle and replace must be named."
    )
    node_name: ObjectName | None = Field(None, description="Only events on this node.")
    node_selector: Labels | None = Field(None, description="Only events on nodes with all these labels.")


class Override(Model):
    recovery_type: RecoveryType = Field(description="One of sbr, slot and amc, in place of another of the three.")


class Approval(Model):
    cel_rules = (
        Rule("has(self.eventId) != has(self.selector)", "an approval has either an eventId or a selector"),
        Rule("!(has(self.persistent) && self.persistent && has(self.eventId))", "only a selector can be persistent"),
        Rule("!has(self.recoveryType) || has(self.eventId)", "a selector has a recoveryType of its own"),
    )

    id: Id | None = Field(None, description="Its name. A one-shot selector is spent for good under this name.")
    event_id: Id | None = Field(None, description="Approves one Job for this event. It outranks any selector.")
    recovery_type: RecoveryType | None = Field(None, description="Limits an eventId to this rung of its ladder.")
    selector: Selector | None = Field(
        None, description="Approves one Job for each event that is open when it first matches. {} matches all."
    )
    override: Override | None = Field(None, description="Runs another reset than the suggested one.")
    persistent: bool = Field(False, description="Makes a selector a standing approval, for future events too.")
    consumed: bool = Field(False, description="Switches the approval off. gpusteward never sets it.")
    expires_at: Moment | None = Field(None, description="No Job starts on this approval after this time.")
    comment: str | None = Field(None, max_length=1024, description="Why it was given. It is copied to the Job.")


class XpuSmi(Model):
    image: ImageReference | None = Field(None, description="An image with xpu-smi on its PATH. No Job runs without.")
    pull_policy: PullPolicy = Field("IfNotPresent", description="When the kubelet pulls it.")


class NvidiaSmi(Model):
    image: ImageReference = Field(
        BUSYBOX, description="An image with a shell and its usual tools. nvidia-smi comes from the driver root."
    )
    pull_policy: PullPolicy = Field("IfNotPresent", description="When the kubelet pulls it.")
    driver_root: HostFolder | None = Field(
        None, description="Where the driver is on the host. By default the Job finds that out on each node."
    )


class ContainerSource(Model):
    name: ImageReference = Field(description="An image with cp, and with the file in /fwupdate.")


class FirmwareSource(Model):
    container_source: ContainerSource | None = Field(None, description="An image. It is used if both are set.")
    volume_source: NameReference | None = Field(
        None, description="A PersistentVolumeClaim in the operand namespace, with the file at its root."
    )


class Firmware(Model):
    source: FirmwareSource = Field(description="Where the file is.")
    file: str = Field(max_length=255, pattern=r"^[A-Za-z0-9_][-+_.A-Za-z0-9]*$", description="Its name, with no path.")


class Drain(Model):
    enable: bool = Field(True, description="Evict the node's pods before a reset. Claims are waited for either way.")
    timeout_seconds: Seconds = Field(300, description="After this long the try is given up, with no reset.")
    namespaces_to_skip: list[DnsLabel] = Field([], max_length=64, description="Their pods are left running.")


class Timeouts(Model):
    reset_seconds: Seconds = Field(300, description="Deadline of a reset Job.")
    reflash_seconds: Seconds = Field(600, description="Deadline of a reflash Job.")
    clear_seconds: Seconds = Field(180, description="How long the fault may still show once that Job has completed.")
    verify_seconds: Seconds = Field(300, description="Deadline of the verify Job.")
    stack_seconds: Seconds = Field(900, description="How long the operands and the GPUs may take to come back.")
    action_seconds: Seconds = Field(600, description="Deadline of a Job of powerCycle or replace.")


class NodeCondition(Model):
    type: str = Field(min_length=1, max_length=316, description="Type of the condition, such as SysLogsXIDError.")
    status: Literal["True", "False"] = Field("True", description="The status that means a fault.")


class MissingGpus(Model):
    enable: bool = Field(False, description="Open an event for a node that offers fewer GPUs than it has.")
    grace_seconds: Seconds = Field(600, description="How long that must have lasted.")


class AttemptCap(Model):
    attempts: int = Field(3, ge=1, le=50, description="After this many Jobs on a node, only an eventId starts another.")
    period_seconds: Seconds = Field(86400, description="How long a Job counts.")


class Breaker(Model):
    enable: bool = Field(True, description="Hold standing approvals while much of the fleet has a fault.")
    threshold: CountOrPercent = Field("50%", description="It trips at this many faulty nodes, or this share.")
    min_nodes: int = Field(5, ge=1, description="It never trips with fewer faulty nodes than this.")


class Quarantine(Model):
    enable: bool = Field(False, description="Cordon a faulty node at once, with no approval and no eviction.")
    max_nodes: CountOrPercent = Field("5%", description="No node is quarantined while recovery holds this many.")


class Reboot(RebootProgram):
    enable: bool = Field(False, description="Put a reboot on the ladder.")


class SecretKey(Model):
    name: ObjectName = Field(description="A Secret in the operand namespace.")
    key: str = Field(min_length=1, max_length=253, description="One of its keys.")


class ValueFrom(Model):
    secret_key_ref: SecretKey = Field(description="Where the value is.")


class ActionVariable(Model):
    cel_rules = (Rule("!(has(self.value) && has(self.valueFrom))", "a variable has a value or a valueFrom"),)

    name: str = Field(min_length=1, max_length=253, pattern=r"^[^=]+$", description="Name of the variable.")
    value: str | None = Field(None, description="Its value.")
    value_from: ValueFrom | None = Field(None, description="A Secret that has its value.")


class EnvFrom(Model):
    secret_ref: NameReference = Field(description="A Secret in the operand namespace. Each key becomes a variable.")


class Action(Model):
    """A Job of the user's, which runs on another node than the one that it is about."""

    pull_policy: PullPolicy = Field("IfNotPresent", description="When the kubelet pulls its image.")
    command: list[str] = Field([], max_length=64, description="Replaces the image's entry point.")
    env: list[ActionVariable] = Field(
        [], max_length=64, description="Added to NODE_NAME, PROVIDER_ID, GPU_SERIALS, GPU_BDF and GPU_UUID."
    )
    env_from: list[EnvFrom] = Field([], max_length=16, description="Further variables.")
    service_account_name: ObjectName | None = Field(
        None, description="An account in the operand namespace, as for a cloud's identity. The pod gets its token."
    )
    node_selector: Labels = Field({}, description="Where it may run, such as the nodes that reach the BMCs.")


class PowerCycle(Action):
    image: ImageReference = Field(description="Its image.")
    timeout_seconds: Seconds = Field(1200, description="How long the node may then take to be Ready in a new boot.")


class RemediationTemplate(Model):
    api_version: str = Field(
        max_length=320, pattern=r"^[a-z0-9][-.a-z0-9]*/[a-z0-9]+$", description="The template's group and version."
    )
    kind: str = Field(max_length=63, pattern=r"^[A-Z][A-Za-z0-9]*Template$", description="Its kind.")
    namespace: DnsLabel = Field(description="Its namespace, where the remediation is made too.")
    name: ObjectName = Field(description="Its name.")


class Replace(Action):
    cel_rules = (Rule("has(self.image) != has(self.remediationTemplate)", "replace has an image or a template"),)

    image: ImageReference | None = Field(None, description="The image of a Job that orders a replacement.")
    remediation_template: RemediationTemplate | None = Field(
        None, description="In place of a Job: a template of a remediator that follows medik8s' contract."
    )
    timeout_seconds: Seconds = Field(86400, description="How long the Node may then take to go, or to boot anew.")


Code = Annotated[int, Field(ge=0, le=99999)]
Word = Annotated[str, Field(min_length=1, max_length=316)]


class Match(Model):
    xids: list[Code] = Field([], max_length=256, description="Faults with one of these XIDs,")
    sxids: list[Code] = Field([], max_length=256, description="or one of these SXids,")
    reasons: list[Word] = Field([], max_length=64, description="or one of these reasons. None of the three is any.")
    sources: list[Word] = Field([], max_length=32, description="Only faults from one of these, as an event shows them.")


class RemedyRule(Model):
    match: Match = Field(default_factory=Match, description="The faults that it is for.")
    steps: list[RecoveryType] = Field([], max_length=8, description="The ladder. Empty calls a person.")
    ignore: bool = Field(False, description="Open no event, whatever the steps.")


class Repeats(Model):
    faults: int = Field(3, ge=2, le=10, description="With this many faults, a machine stays isolated for a person.")
    within_seconds: int = Field(604800, ge=1, le=90 * 86400, description="How long a fault counts.")


_NVIDIA = "(has(self.vendor) && self.vendor == 'nvidia')"


class GPURecoveryPlanSpec(Model):
    cel_rules = (
        Rule(f"{_NVIDIA} || has(self.deviceId)", "a plan for Intel GPUs needs a deviceId"),
        Rule(
            f"!{_NVIDIA} || !(has(self.deviceId) || has(self.defaultResetType) || has(self.xpuSmi)"
            " || has(self.firmware))",
            "deviceId, defaultResetType, xpuSmi and firmware are only for Intel GPUs",
        ),
        Rule(f"{_NVIDIA} || !has(self.missingGpus)", "missingGpus needs vendor: nvidia"),
        Rule(f"{_NVIDIA} || !has(self.nvidiaSmi)", "nvidiaSmi needs vendor: nvidia"),
        Rule(
            "!has(self.maxUnavailable) || type(self.maxUnavailable) == string || self.maxUnavailable >= 0",
            "maxUnavailable cannot be negative",
        ),
    )

    vendor: Literal["intel", "nvidia"] = Field("intel", description="Whose GPUs the plan looks after.")
    device_id: Annotated[str, Field(pattern=r"^0x[0-9a-fA-F]{4}$")] | None = Field(
        None, description="PCI device ID of the Intel GPUs, such as 0xe211."
    )
    node_selector: Labels = Field({}, description="Labels of its nodes. Empty selects every node.")
    node_conditions: list[NodeCondition] = Field(
        [], max_length=32, description="Node conditions that report GPU faults. NVIDIA plans always read our agent's."
    )
    missing_gpus: MissingGpus = Field(default_factory=MissingGpus, description="Faults that need no monitor.")
    default_reset_type: ResetType = Field("sbr", description="The reset that is suggested for a wedged Intel GPU.")
    xpu_smi: XpuSmi = Field(default_factory=XpuSmi, description="The tool that resets and flashes Intel GPUs.")
    nvidia_smi: NvidiaSmi = Field(default_factory=NvidiaSmi, description="The tool that resets NVIDIA GPUs.")
    firmware: Firmware | None = Field(None, description="What a reflash writes.")
    quarantine: Quarantine = Field(default_factory=Quarantine, description="Keeps new work off a faulty node.")
    reboot: Reboot = Field(default_factory=Reboot, description="The rung above a reset.")
    power_cycle: PowerCycle | None = Field(None, description="The rung above a reboot: a call to a BMC or a cloud.")
    replace: Replace | None = Field(None, description="The last rung.")
    remedies: list[RemedyRule] = Field(
        [], max_length=64, description="The first that matches a fault outranks the vendor's advice."
    )
    repeats: Repeats | None = Field(None, description="Stops a machine that fails again and again from returning.")
    not_ready_seconds: Seconds = Field(
        600, description="A faulty node that is not Ready for this long skips the rungs that need its kubelet."
    )
    host_root: HostFolder = Field("/", description="The host's root file system, for gpu-reset and reboot.")
    verify: Verify | None = Field(None, description="A Job that must pass before the node returns to service.")
    image_pull_secrets: list[NameReference] = Field([], max_length=16, description="In the operand namespace.")
    tolerations: list[Toleration] = Field([], max_length=64, description="For the Jobs, beside one for every taint.")
    drain: Drain = Field(default_factory=Drain, description="How a node is emptied.")
    timeouts: Timeouts = Field(default_factory=Timeouts, description="How long each step may take.")
    max_retries: int = Field(
        3, ge=0, le=20, description="Further tries after a failure. Past them, only a new eventId approval helps."
    )
    max_unavailable: CountOrPercent = Field(
        1, description="No repair starts while recovery, under any plan, has this many nodes, beside those that wait."
    )
    max_unavailable_percent: int | None = Field(
        None, ge=0, le=100, description="A second limit, as a share of the plan's nodes. The lower of the two holds."
    )
    attempt_cap: AttemptCap = Field(default_factory=AttemptCap, description="Stops a node from being reset for ever.")
    breaker: Breaker = Field(default_factory=Breaker, description="Many faults at once are rarely the hardware's.")
    maintenance_windows: list[Window] = Field([], max_length=32, description="When Jobs may start. Empty is always.")
    paused: bool = Field(False, description="Start nothing and withdraw drains. Running Jobs finish.")
    dry_run: bool = Field(False, description="Say what would be done, and touch no node.")
    approvals: list[Approval] = Field([], max_length=1000, description="Nothing is evicted or run without one.")


class EventType(Model):
    type: RecoveryType = Field(description="The recovery that runs.")
    suggested_type: RecoveryType | None = Field(None, description="The one that an override replaced.")
    next: RecoveryType | None = Field(None, description="The rung that follows if it does not help.")


class Event(Model):
    id: str = Field(description="Stands for one fault on one node, and is never used again.")
    node_name: str = Field(description="The node.")
    gpu_bdf: str | None = Field(None, alias="gpuBDF", description="PCI address of the GPU, if known.")
    gpu_uuid: str | None = Field(None, alias="gpuUUID", description="UUID of the GPU, if known.")
    gpu_serial: str | None = Field(None, description="Serial number of the GPU, if known.")
    reason: str = Field(description="The fault, such as gpu-wedged or xid-48.")
    note: str | None = Field(None, description="What the fault means, or what its reporter said.")
    sources: list[str] = Field([], description="`device taint`, `report`, or the type of a Node condition.")
    recovery_type: EventType | None = Field(None, description="Its rung. Absent if the plan has no remedy.")
    ladder: list[RecoveryType] = Field([], description="All the rungs that the plan has for the fault.")
    quarantined: bool | None = Field(None, description="Under quarantine.enable, whether its node is out of service.")
    state: EventState = Field(description="How far its recovery is.")
    state_message: str = Field(description="Why.")
    needs_person: bool | None = Field(
        None, description="Whether it is beyond what selectors may approve, or its Job cannot start."
    )
    approval_id: str | None = Field(None, description="The approval that it goes by.")
    job_name: str | None = Field(None, description="The Job of its latest remedy.")
    past_jobs: list[str] = Field([], description="Its other Jobs, which are kept while the event lasts.")
    retry_count: int | None = Field(None, description="How many tries have failed.")
    detected_at: Timestamp = Field(description="When the fault was first seen.")
    last_updated: Timestamp = Field(description="When the state last changed.")


class ClosedEvent(Model):
    id: str = Field(description="The event.")
    node_name: str = Field(description="Its node.")
    gpu_bdf: str | None = Field(None, alias="gpuBDF", description="PCI address of the GPU, if known.")
    gpu_uuid: str | None = Field(None, alias="gpuUUID", description="UUID of the GPU, if known.")
    gpu_serial: str | None = Field(None, description="Serial number of the GPU, if known.")
    reason: str = Field(description="The fault.")
    outcome: Literal["cleared", "superseded", "dropped"] = Field(description="How it ended.")
    message: str = Field(description="Why.")
    detected_at: Timestamp = Field(description="When the fault was first seen.")
    closed_at: Timestamp = Field(description="When the event was closed.")


class ApprovalStatus(Model):
    id: str = Field(description="The approval's id, or one made from its content.")
    key: str = Field(description="Identifies it in the ledger and on Jobs.")
    state: Literal["unmatched", "active", "spent", "lapsed", "expired", "revoked"] = Field(
        description="Lapsed means that its events ended with no Job."
    )
    job_name: str | None = Field(None, description="The latest Job that it was spent on.")


class GPURecoveryPlanStatus(Status):
    state: Literal["idle", "active", "error"] | None = Field(
        None, description="error while an event has failed or lacks firmware, and active while any other is open."
    )
    open_events: int | None = Field(None, description="Events that have not succeeded.")
    awaiting_approval: int | None = Field(None, description="Events in waiting-approval.")
    events: list[Event] = Field([], max_length=MAX_EVENTS, description="Open events, and those of late that succeeded.")
    closed_events: list[ClosedEvent] = Field(
        [], max_length=MAX_CLOSED_EVENTS, description="The latest that ended in another way than a repair."
    )
    omitted_events: int | None = Field(None, description="Faults that get an event only once there is room.")
    approvals: list[ApprovalStatus] = Field([], description="What has become of each approval.")
    messages: list[str] = Field([], max_length=MAX_MESSAGES, description="The latest changes, oldest first.")
    omitted_messages: int | None = Field(None, description="How many older messages were dropped.")


DEFINITION = Definition(
    kind="GPURecoveryPlan",
    plural="gpurecoveryplans",
    short_names=("gsrp",),
    description="Lists broken GPUs, quarantines their nodes, and runs the repairs that are approved.",
    spec=GPURecoveryPlanSpec,
    status=GPURecoveryPlanStatus,
    columns=(
        Column("Ready", '.status.conditions[?(@.type=="Ready")].status'),
        Column("State", ".status.state"),
        Column("Open", ".status.openEvents", "integer"),
        Column("Awaiting", ".status.awaitingApproval", "integer"),
        Column("Starting", '.status.conditions[?(@.type=="MayStart")].reason'),
    ),
    # The name becomes a label value on its Jobs.
    max_name_length=63,
)
