"""Finds what NVIDIA's operator runs, and who would bring it back."""

from collections.abc import Iterator, Sequence

from gpusteward.controllers.operands.owned import SERVICE_MONITOR
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.lifecycle.helm.flux import FLUX_NAME, FLUX_NAMESPACE
from gpusteward.lifecycle.uninstall.gitops import application_of
from gpusteward.runtime.engine.actions import Action, Patch
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube import kinds
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, kind_and_name, labels_of, name_of, pick
from gpusteward.runtime.kube.source import Source

# The policy goes last and comes back first, since we stand down by it.
RESOURCE_KINDS = (kinds.VENDOR_DRIVER, kinds.VENDOR_CLUSTER_POLICY)
_IN_ITS_NAMESPACE = (
    kinds.DAEMON_SET,
    kinds.DEPLOYMENT,
    kinds.CONFIG_MAP,
    kinds.SERVICE,
    kinds.SERVICE_ACCOUNT,
    kinds.ROLE_BINDING,
    kinds.ROLE,
    kinds.POD_DISRUPTION_BUDGET,
    Kind("networking.k8s.io/v1", "NetworkPolicy"),
    SERVICE_MONITOR,
    Kind(SERVICE_MONITOR.api_version, "PodMonitor"),
    Kind(SERVICE_MONITOR.api_version, "PrometheusRule"),
)
_OF_THE_CLUSTER = (kinds.CLUSTER_ROLE_BINDING, kinds.CLUSTER_ROLE, kinds.RUNTIME_CLASS)
_FLUX = {
    Kind("helm.toolkit.fluxcd.io/v2", "HelmRelease"): (FLUX_NAME, FLUX_NAMESPACE),
    Kind("kustomize.toolkit.fluxcd.io/v1", "Kustomization"): (
        "kustomize.toolkit.fluxcd.io/name",
        "kustomize.toolkit.fluxcd.io/namespace",
    ),
}


def address(obj: Obj) -> str:
    return kind_and_name(obj)


def _whole(kind: Kind, namespace: str | None = None) -> Source:
    """With `managedFields`."""
    return Source(kind, namespace, keep=dict)


def resources_in(view: View) -> list[Obj]:
    return [obj for kind in RESOURCE_KINDS for obj in view.all(_whole(kind))]


def objects_around(view: View, namespace: str) -> list[Obj]:
    """Whatever its operator or its chart may have made. Workloads come first."""
    sources = (*(_whole(kind, namespace) for kind in _IN_ITS_NAMESPACE), *map(_whole, _OF_THE_CLUSTER))
    return [obj for source in sources for obj in view.all(source)]


def operators_in(view: View, namespace: str | None) -> list[Obj]:
    def is_the_operator(deployment: Obj) -> bool:
        pod = deployment["spec"]["template"]
        words = (name_of(deployment), dig(pod, "metadata", "labels", "app"))
        return "gpu-operator" in words or any(c.get("command") == ["gpu-operator"] for c in pod["spec"]["containers"])

    return list(filter(is_the_operator, view.all(Source(kinds.DEPLOYMENT, namespace))))


def owner_of(obj: Obj) -> str:
    """The address of NVIDIA's resource that owns it, if one does."""
    return next((f"{r['kind']}/{r['name']}" for r in references_of(obj) if is_their_resource(r)), "")


def references_of(obj: Obj) -> list[Obj]:
    return list(dig(obj, "metadata", "ownerReferences", default=()))


def is_their_resource(reference: Obj) -> bool:
    return bool(reference["apiVersion"].startswith("nvidia.com/"))


def set_taken_over(view: View, is_taken_over: bool) -> list[Action]:
    """This mark on NVIDIA's policy is what puts gpusteward in charge."""
    changes = {"metadata": {"annotations": {keys.TAKEN_OVER: "true" if is_taken_over else None}}}
    return [
        Patch(policy, "gpusteward takes over" if is_taken_over else "gpusteward stands down", changes)
        for policy in view.all(Source(kinds.VENDOR_CLUSTER_POLICY))
        if (keys.TAKEN_OVER in annotations_of(policy)) != is_taken_over
    ]


def as_manifest(obj: Obj, *parts: str) -> Obj:
    metadata = pick(obj["metadata"], "name", "namespace", "labels", "annotations")
    return pick(obj, "apiVersion", "kind", *parts) | {"metadata": metadata}


def restorers(view: View, objects: Sequence[Obj]) -> Iterator[str]:
    """For each GitOps resource that would undo a change to these objects, what to do about it."""
    for obj in objects:
        for kind, marks in _FLUX.items():
            name, namespace = (labels_of(obj).get(mark) for mark in marks)
            found = view.get(Source(kind, namespace), f"{namespace}/{name}") if name and namespace else None
            if found and not dig(found, "spec", "suspend"):
                yield f"Flux would bring NVIDIA's operator back: flux suspend {kind.name.lower()} {name} -n {namespace}"
        if application := application_of(view, obj):
            (whole,) = view.all(
                Source(
                    Kind.of(application),
                    application["metadata"]["namespace"],
                    fields=f"metadata.name={name_of(application)}",
                )
            )
            automated = dig(whole, "spec", "syncPolicy", "automated")
            if automated is not None and automated.get("enabled") is not False:
                yield (
                    f"Argo CD would bring NVIDIA's operator back: argocd app set {name_of(whole)} --sync-policy none, "
                    "and the same in Git if another Application makes this one"
                )
