import re
from datetime import timedelta
from typing import Annotated

from pydantic import Field

from gpusteward_render.api.base import Column, Definition, Model, Rule
from gpusteward_render.api.common import Labels, Opaque, Status, Timestamp

Duration = Annotated[str, Field(max_length=24, pattern=r"^[1-9][0-9]{0,5}[hms]([0-9]{1,6}[ms]){0,2}$")]

_UNITS = {"h": 3600, "m": 60, "s": 1}


class JobMetadata(Model):
    labels: Labels = Field(default_factory=dict, description="Labels of the Job.")
    annotations: dict[str, str] = Field(default_factory=dict, description="Annotations of the Job.")


class JobTemplate(Model):
    cel_rules = (Rule("self == oldSelf", "a run makes its Job once, so jobTemplate cannot change: make a new run"),)

    metadata: JobMetadata = Field(default_factory=JobMetadata, description="Metadata of the Job.")
    spec: Opaque = Field(description="The spec of a batch/v1 Job.")


class WorkloadRunSpec(Model):
    job_template: JobTemplate = Field(
        description="The Job to run. It is created with the WorkloadRun's name, in the same namespace. This field "
        "cannot be changed."
    )
    timeout_per_job: Duration | None = Field(
        None,
        description="Time limit for the Job, such as 90s or 1h30m. Time during which the Job is suspended or a pod "
        "is unschedulable does not count. Unset means no limit.",
    )
    scheduling_stall_grace_seconds: int = Field(
        300,
        ge=0,
        le=604800,
        description="How long a pod may be unschedulable or not Ready before it is reported as stuck.",
    )

    @property
    def time_limit(self) -> timedelta | None:
        parts = re.findall(r"(\d+)(\D)", self.timeout_per_job or "")
        return timedelta(seconds=sum(int(count) * _UNITS[unit] for count, unit in parts)) if parts else None


class StuckPod(Model):
    name: str = Field(description="Name of the pod.")
    uid: str = Field(description="UID of the pod.")
    node: str | None = Field(None, description="The pod's node, once the pod is scheduled.")
    reason: str = Field(
        description="WorkloadSchedulingBlocked if the pod is unschedulable, or WorkloadPodsNotReady if it is not Ready."
    )
    message: str = Field(description="Why the pod is stuck.")
    since: Timestamp = Field(description="When the pod became unschedulable, or stopped being Ready.")
    probe_failure: str | None = Field(
        None,
        description="The message of the pod's most recent Unhealthy Event. It is kept after the Event expires. "
        "Empty if no such Event could be read.",
    )


class Cause(Model):
    topic: str = Field(
        description="The kind of cause: Queue, NoPod, RefusedByKubelet, Unschedulable, CannotStart, NotReady or "
        "GPUFault."
    )
    stuck: bool = Field(
        description="Whether this cause keeps the Job stuck. False for a wait that ends by itself, and for a cause "
        "that is only informational."
    )
    message: str = Field(description="The cause, as Kubernetes or the queueing system reports it.")
    detail: str | None = Field(
        None,
        description="What gpusteward has found out in addition, such as who is using the GPUs, or which fault a "
        "node has.",
    )
    next_step: str | None = Field(None, description="What to do about this cause.")
    pod_count: int | None = Field(None, description="How many pods this cause affects.")
    pods: list[str] | None = Field(None, description="Names of up to three of the affected pods.")
    nodes: list[str] | None = Field(None, description="Names of up to three of the affected pods' nodes.")


class WorkloadRunStatus(Status):
    job_name: str | None = Field(
        None, description="Name of the Job, once it has been created. The Job is never recreated."
    )
    workload_start_time: Timestamp | None = Field(None, description="When the Job was created.")
    completion_time: Timestamp | None = Field(None, description="When the WorkloadRun succeeded or failed.")
    scheduling_blocked_since: Timestamp | None = Field(
        None, description="The time since which at least one pod has continuously been unschedulable."
    )
    workload_pods_not_ready_since: Timestamp | None = Field(
        None,
        description="The time since which at least one pod has continuously been not Ready, other than for a normal "
        "start.",
    )
    paused_since: Timestamp | None = Field(
        None,
        description="When the current pause of the time limit (spec.timeoutPerJob) began. Absent while the limit is "
        "running.",
    )
    paused_seconds: int | None = Field(None, description="Total length of the time limit's earlier pauses.")
    stuck_pod_count: int | None = Field(
        None, description="How many pods have been stuck for longer than spec.schedulingStallGraceSeconds."
    )
    stuck_pods: list[StuckPod] | None = Field(
        None, description="Up to ten of the stuck pods, with the unschedulable ones first."
    )
    causes: list[Cause] | None = Field(
        None,
        description="Up to five reasons why the Job is not running, with the root cause first. `gpusteward why` "
        "shows the same.",
    )


DEFINITION = Definition(
    kind="WorkloadRun",
    plural="workloadruns",
    short_names=("gswr",),
    description="Runs a Job with a time limit, and reports why the Job is stuck.",
    spec=WorkloadRunSpec,
    status=WorkloadRunStatus,
    columns=(
        Column("State", '.status.conditions[?(@.type=="InProgress")].reason'),
        Column("Stuck", ".status.stuckPodCount", "integer"),
        Column("Limit", ".spec.timeoutPerJob"),
        Column("Message", '.status.conditions[?(@.type=="InProgress")].message', wide=True),
    ),
    namespaced=True,
    # The name becomes the Job's, and a label value on its pods.
    max_name_length=63,
)
