"""The input and the results of the checks."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property

from gpusteward.controllers.operands.owned import OPERAND_KINDS
from gpusteward.diagnosis.refusal_advice import Advice
from gpusteward.lifecycle.helm.installers import Installer
from gpusteward.lifecycle.helm.program import Helm
from gpusteward.reports.review.rendering import Assumptions, Rendering, by_address
from gpusteward.reports.review.simulation import inputs_of
from gpusteward.reports.status.delivery import Delivery, read_delivery
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.objects import Obj, labels_of


class CheckState(StrEnum):
    OK = "ok"
    NOTICE = "notice"
    PROBLEM = "problem"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class CheckResult:
    state: CheckState
    message: str
    fix: str = ""
    command: str = ""


def problem(message: str, fix: str, command: str = "") -> CheckResult:
    return CheckResult(CheckState.PROBLEM, message, fix, command)


@dataclass(frozen=True)
class CheckContext:
    client: Client
    helm: Helm
    view: View
    # The installed release, or the one that the given values would install.
    rendering: Rendering
    # The Deployment or the CronJob, if the cluster has one.
    controller: Obj | None
    now: datetime

    @cached_property
    def delivery(self) -> Delivery:
        return read_delivery(self.client, self.namespace, release=self.rendering.assumptions.release)

    @property
    def installer(self) -> Installer:
        """Helm, Flux or Argo CD. It words every fix that changes a value or applies the chart."""
        return self.delivery.installer

    def advised(self, message: str, advice: Advice) -> CheckResult:
        if advice.assignments:
            return problem(message, *self.installer.set_values(advice.text, *advice.assignments))
        return problem(message, advice.text, advice.command)

    @property
    def namespace(self) -> str:
        return self.rendering.settings.namespace

    @property
    def operand_namespace(self) -> str:
        return self.rendering.settings.operand_namespace

    @property
    def has_a_stack(self) -> bool:
        return any(resource["kind"] == kind.name for resource in self.rendering.resources for kind in OPERAND_KINDS)


def as_installed(view: View, controller: Obj) -> Rendering:
    """The installed release, read from the cluster's objects, since Argo CD keeps no Helm records."""
    release = labels_of(controller).get("app.kubernetes.io/instance", "")
    assumptions = Assumptions(release=release, namespace=controller["metadata"]["namespace"])
    operand_namespace = Rendering(by_address([controller]), assumptions=assumptions).settings.operand_namespace
    return Rendering.of([controller, *inputs_of(view, release, operand_namespace)], assumptions, is_stored=True)
