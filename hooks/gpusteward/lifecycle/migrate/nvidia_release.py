"""Finds the objects of NVIDIA's operator, and the GitOps resources that would bring the operator back."""

from collections.abc import Iterator, Sequence

from gpusteward.controllers.operands.owned import SERVICE_MONITOR
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.lifecycle.helm.flux import FLUX_NAME, FLUX_NAMESPACE, HELM_RELEASE, KUSTOMIZATION_LABELS
from gpusteward.lifecycle.uninstall.gitops import application_of
from gpusteward.runtime.engine.actions import Action, Patch
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube import kinds
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, labels_of, name_of, pick
from gpusteward.runtime.kube.source import Source

# The policy is deleted last and recreated first, since its presence is what keeps our controller from acting.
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
    HELM_RELEASE: (FLUX_NAME, FLUX_NAMESPACE),
    Kind("kustomize.toolkit.fluxcd.io/v1", "Kustomization"): KUSTOMIZATION_LABELS,
}


def _whole(kind: Kind, namespace: str | None = None) -> Source:
    """A source that keeps whole objects, with their `managedFields`."""
    return Source(kind, namespace, keep=dict)


def resources_in(view: View) -> list[Obj]:
    return [obj for kind in RESOURCE_KINDS for obj in view.all(_whole(kind))]


def objects_around(view: View, namespace: str) -> list[Obj]:
    """Every object that NVIDIA's operator or chart may have created. Workloads come first."""
    sources = (*(_whole(kind, namespace) for kind in _IN_ITS_NAMESPACE), *map(_whole, _OF_THE_CLUSTER))
    return [obj for source in sources for obj in view.all(source)]


def operators_in(view: View, namespace: str | None) -> list[Obj]:
    def is_the_operator(deployment: Obj) -> bool:
        pod = deployment["spec"]["template"]
        words = (name_of(deployment), dig(pod, "metadata", "labels", "app"))
        return "gpu-operator" in words or any(c.get("command") == ["gpu-operator"] for c in pod["spec"]["containers"])

    return list(filter(is_the_operator, view.all(Source(kinds.DEPLOYMENT, namespace))))


def owning_resource(obj: Obj) -> str:
    """`Kind/name` of NVIDIA's resource that owns the object, or ""."""
    return next((f"{r['kind']}/{r['name']}" for r in references_of(obj) if is_their_resource(r)), "")


def references_of(obj: Obj) -> list[Obj]:
    return list(dig(obj, "metadata", "ownerReferences", default=()))


def is_their_resource(reference: Obj) -> bool:
    return bool(reference["apiVersion"].startswith("nvidia.com/"))


def set_taken_over(view: View, is_taken_over: bool) -> list[Action]:
    """Sets or removes the annotation on NVIDIA's ClusterPolicy that puts gpusteward in charge."""
    changes = {"metadata": {"annotations": {keys.TAKEN_OVER: "true" if is_taken_over else None}}}
    return [
        Patch(policy, "gpusteward takes over" if is_taken_over else "gpusteward is not in charge", changes)
        for policy in view.all(Source(kinds.VENDOR_CLUSTER_POLICY))
        if (keys.TAKEN_OVER in annotations_of(policy)) != is_taken_over
    ]


def as_manifest(obj: Obj, *parts: str) -> Obj:
    metadata = pick(obj["metadata"], "name", "namespace", "labels", "annotations")
    return pick(obj, "apiVersion", "kind", *parts) | {"metadata": metadata}


def gitops_blockers(view: View, objects: Sequence[Obj]) -> Iterator[str]:
    """One message for each Flux or Argo CD resource that would revert a change to these objects, with the fix."""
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
