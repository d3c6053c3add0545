"""Decides whether a ClusterPolicy, GPUCluster or NVIDIADriver deploys its operands, stands by, or removes them."""

from dataclasses import replace
from datetime import datetime

from gpusteward.controllers.operands.owned import OperandSet, other_namespaces
from gpusteward.controllers.operands.report import OperandReport
from gpusteward.controllers.operands.teardown import tear_down
from gpusteward.fleet.active_policy import elect, why_nvidia_operator_is_active
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.status import add_finalizer
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import NVIDIA_DRIVER, Kind
from gpusteward.runtime.kube.objects import is_deleting, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import some_of


def decide_resource(kind: Kind, settings: Settings, view: View, name: str, now: datetime) -> Decision:
    owner = view.get(Source(kind), name)
    if owner is None:
        return Decision()
    if elsewhere := other_namespaces(view, settings.operand_namespace):
        # Deploying would start a second driver on each node, and a teardown would leave the first one behind.
        advice = (
            f"the operands run in the namespace {some_of(elsewhere)}, and operandNamespace is "
            f"{settings.operand_namespace}; set it back. To move them, delete their resources before you change it"
        )
        report = OperandReport.halted("notReady", "NamespaceChanged", advice)
        errors = [f"{kind.name} {name}: {advice}"]
        return Decision(report.write(owner, now), errors=errors, readings=report.readings(owner))
    operand_set = OperandSet.of(owner, settings.operand_namespace)
    peers = [peer for peer in ([owner] if kind == NVIDIA_DRIVER else view.all(Source(kind))) if not is_deleting(peer)]
    active = elect(peers)
    owners = sorted(peers, key=lambda peer: peer is not active)
    if is_deleting(owner):
        return tear_down(settings, view, owner, owners, now)
    if active is None:
        return Decision()

    if message := why_nvidia_operator_is_active(view):
        # It must be Ready. Otherwise an install beside NVIDIA's operator, for recovery alone, would hang in `--wait`.
        return Decision(
            OperandReport.halted("ignored", "VendorOperatorActive", message, is_ready=True).write(owner, now)
        )
    if name_of(active) != name:
        message = f"{kind.name} {name_of(active)} is older and in charge; this one takes over when that is deleted"
        actions = OperandReport.halted("ignored", "AnotherIsActive", message).write(owner, now)
        decision = Decision(actions, warnings=[f"{kind.name} {name} is ignored: {message}"])
    else:
        # The models and templates take a while to load, and many runs need neither.
        from gpusteward.controllers.operands.converge import converge

        decision = converge(settings, view, owners, operand_set, now)
    return replace(decision, actions=[*add_finalizer(owner), *decision.actions])
