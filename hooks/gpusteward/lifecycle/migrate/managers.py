"""Field managers of NVIDIA's objects. Helm 4 refuses to change a field that another manager has set."""

from gpusteward.lifecycle.helm.flux import FLUX_MANAGER
from gpusteward.lifecycle.helm.marks import HELM, RELEASE_NAME
from gpusteward.runtime.engine.actions import Action, Patch
from gpusteward.runtime.kube.client import FIELD_MANAGER
from gpusteward.runtime.kube.fieldsets import paths_of
from gpusteward.runtime.kube.objects import Obj, annotations_of

_GITOPS = (FLUX_MANAGER, "argocd-controller")


def give_spec_to_helm(obj: Obj) -> list[Action]:
    """Makes Helm the manager of a resource that we have recreated. Flux and Argo CD take fields by force anyway."""
    entries = obj["metadata"].get("managedFields", [])
    ours = (one for one in entries if one["manager"] == FIELD_MANAGER)
    created = [one for one in ours if any(path[:1] == ("f:spec",) for path in paths_of(one))]
    if not created or RELEASE_NAME not in annotations_of(obj) or any(one["manager"] == HELM for one in entries):
        return []
    given = [one | {"manager": HELM, "operation": "Apply"} if one in created else one for one in entries]
    return [Patch(obj, "Helm manages its fields again", {"metadata": {"managedFields": given}})]


def without_gitops(obj: Obj) -> list[Action]:
    """Removes the field managers of Flux and Argo CD from an object that a Helm release has taken over."""
    entries = obj["metadata"].get("managedFields", [])
    kept = [one for one in entries if one["manager"] not in _GITOPS]
    # The API server ignores an empty list.
    is_due = kept and kept != entries
    return [Patch(obj, "only Helm manages it now", {"metadata": {"managedFields": kept}})] if is_due else []
