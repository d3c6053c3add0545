"""Field types that several kinds share. They follow Kubernetes' own."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, WithJsonSchema

from gpusteward_render.api.base import Model


def int_or_string(pattern: str) -> WithJsonSchema:
    return WithJsonSchema(
        {"anyOf": [{"type": "integer"}, {"type": "string"}], "pattern": pattern, "x-kubernetes-int-or-string": True}
    )


def _checked_time(text: str) -> str:
    with suppress(ValueError):
        if datetime.fromisoformat(text).tzinfo:
            return text
    raise ValueError("must be a time such as 2026-01-31T12:00:00Z")


_QUANTITY = r"^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$"
_PERCENT = r"^([0-9]+|(100|[0-9]{1,2})%)$"

DnsLabel = Annotated[str, Field(max_length=63, pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")]
ObjectName = Annotated[str, Field(max_length=253, pattern=r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$")]
LabelValue = Annotated[str, Field(max_length=63, pattern=r"^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$")]
Labels = Annotated[dict[str, LabelValue], Field(max_length=64)]
Quantity = Annotated[int | Annotated[str, Field(pattern=_QUANTITY)], int_or_string(_QUANTITY)]
CountOrPercent = Annotated[
    Annotated[int, Field(ge=0)] | Annotated[str, Field(pattern=_PERCENT)], int_or_string(_PERCENT)
]
Timestamp = Annotated[str, AfterValidator(_checked_time), WithJsonSchema({"type": "string", "format": "date-time"})]
Seconds = Annotated[int, Field(ge=1, le=30 * 86400)]
PullPolicy = Literal["Always", "IfNotPresent", "Never"]
# An object that we store unchecked and pass on. Kubernetes validates it where it is used.
Opaque = Annotated[dict[str, Any], WithJsonSchema({"type": "object", "x-kubernetes-preserve-unknown-fields": True})]

_REPOSITORY = r"[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*"
TAG = r"[A-Za-z0-9_][-._A-Za-z0-9]{0,127}"
DIGEST = r"sha256:[0-9a-f]{64}"
Repository = Annotated[str, Field(max_length=255, pattern=f"^{_REPOSITORY}$")]
ImageReference = Annotated[str, Field(max_length=512, pattern=f"^{_REPOSITORY}(:{TAG})?(@{DIGEST})?$")]


class NameReference(Model):
    name: ObjectName = Field(description="Name of the referenced object.")


class EnvVar(Model):
    name: str = Field(min_length=1, max_length=253, pattern=r"^[^=]+$", description="Name of the environment variable.")
    value: str = Field("", description="Value of the environment variable.")


class Resources(Model):
    requests: dict[str, Quantity] | None = Field(
        None, description="Resource requests of the container, such as cpu and memory."
    )
    limits: dict[str, Quantity] | None = Field(
        None, description="Resource limits of the container, such as cpu and memory."
    )


class Toleration(Model):
    key: str | None = Field(
        None, description="Key of the taint to tolerate. If unset, with operator Exists, every taint matches."
    )
    operator: Literal["Exists", "Equal"] | None = Field(
        None, description="Equal matches a taint with the given value. Exists matches a taint with any value."
    )
    value: str | None = Field(None, description="Value of the taint to tolerate, for operator Equal.")
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"] | None = Field(
        None, description="Effect of the taint to tolerate. If unset, every effect matches."
    )
    toleration_seconds: int | None = Field(
        None, description="How long a NoExecute taint is tolerated before the pod is evicted."
    )


class Condition(Model):
    type: str = Field(description="Type of the condition, such as Ready.")
    status: Literal["True", "False", "Unknown"] = Field(description="Status of the condition: True, False or Unknown.")
    reason: str = Field(description="Why the condition has this status, as one CamelCase word for programs.")
    message: str = Field("", description="Why the condition has this status, as a sentence for people.")
    last_transition_time: Timestamp = Field(description="When the condition's status last changed.")
    observed_generation: int | None = Field(
        None, description="The metadata.generation that the condition was computed from."
    )


class Status(Model):
    observed_generation: int | None = Field(None, description="The metadata.generation that this status describes.")
    conditions: list[Condition] = Field(
        default_factory=list,
        description="The resource's conditions. Ready means that the spec was accepted and applied. Slow work, such "
        "as a rollout, is reported in separate conditions.",
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
