"""Finds the Application or HelmRelease that an object of the chart came from."""

from gpusteward.lifecycle.helm.flux import HELM_RELEASE, maker_of
from gpusteward.lifecycle.helm.gitops import APPLICATION
from gpusteward.runtime.engine.actions import Action, Patch
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import ARGO_TRACKING, Obj, annotations_of, dig, is_deleting, labels_of, name_of
from gpusteward.runtime.kube.source import Source

_APPLICATIONS = Source(APPLICATION, metadata_only=True)


def application_of(view: View, obj: Obj) -> Obj | None:
    """The Application in the object's tracking annotation or else its instance label, as NAME or NAMESPACE_NAME."""
    tracked = annotations_of(obj).get(ARGO_TRACKING, "").partition(":")[0]
    namespace, _, name = (tracked or labels_of(obj).get("app.kubernetes.io/instance", "")).rpartition("_")
    found = [a for a in view.all(_APPLICATIONS) if name_of(a) == name and namespace in ("", a["metadata"]["namespace"])]
    return max(found, key=is_deleting, default=None)


def helm_release_of(view: View, obj: Obj) -> Obj | None:
    maker = maker_of(obj)
    return view.get(Source(HELM_RELEASE, maker.namespace, metadata_only=True), str(maker)) if maker else None


def is_cascading(application: Obj) -> bool:
    finalizers = dig(application, "metadata", "finalizers", default=())
    return is_deleting(application) and any(name.startswith("resources-finalizer.argocd.") for name in finalizers)


def skip_delete_hooks(application: Obj) -> list[Action]:
    """Removes Argo CD's pre-delete finalizers, or it would keep retrying a hook that cannot run."""
    finalizers = dig(application, "metadata", "finalizers", default=[])
    others = [name for name in finalizers if not name.startswith("pre-delete-finalizer.argocd.")]
    patch = Patch(application, "the hook's work is done", {"metadata": {"finalizers": others}}, metadata_only=True)
    return [patch] if is_deleting(application) and others != finalizers else []
