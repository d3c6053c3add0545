"""Works out from the cluster what the pre-delete hook is told by its chart, even after the release has gone."""

from gpusteward.controllers.operands.owned import other_namespaces
from gpusteward.lifecycle.ownership import KEEP_NODE_LABELS, installed_releases, ledger_in
from gpusteward.lifecycle.uninstall.release import KINDS, UninstallTarget
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, annotations_of, is_spec_written_by, kind_and_name, labels_of, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings
from gpusteward_render.operands.marks import MADE_AS

_INSTANCE = "app.kubernetes.io/instance"


def discover(
    view: View, namespace: str, name: str | None, operand_namespace: str | None, keep_node_labels: bool
) -> UninstallTarget:
    here = (found for found in installed_releases(view) if found.namespace == namespace)
    installed = next((found for found in here if name in (None, found.release)), None)
    labels = "app.kubernetes.io/name=gpusteward,app.kubernetes.io/component=configuration"
    made = [obj for kind in KINDS for obj in view.all(Source(kind, labels=labels, keep=dict)) if _is_a_charts(obj)]
    name = name or (installed.release if installed else labels_of(made[0])[_INSTANCE] if made else "gpusteward")
    # A revision that was refused may have another value than the one that the operands run by.
    running_in = next(iter(other_namespaces(view, "")), None)
    operand_namespace = operand_namespace or running_in or (installed and installed.operand_namespace) or namespace
    witnesses = filter(None, (installed.binding if installed else None, ledger_in(view, namespace)))
    return UninstallTarget(
        name,
        controller=name_of(installed.binding) if installed else "gpusteward",
        resources=frozenset(kind_and_name(obj) for obj in made if labels_of(obj)[_INSTANCE] == name),
        keep_node_labels=keep_node_labels or any(annotations_of(w).get(KEEP_NODE_LABELS) == "true" for w in witnesses),
        settings=Settings(namespace, operand_namespace),
    )


def _is_a_charts(resource: Obj) -> bool:
    if _INSTANCE not in labels_of(resource):
        return False
    if MADE_AS in annotations_of(resource):
        return annotations_of(resource)[MADE_AS] == kind_and_name(resource)
    # The chart of 0.1.0 left no such mark.
    return is_spec_written_by(resource, "helm", "argocd")
