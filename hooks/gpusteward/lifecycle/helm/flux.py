"""Flux's labels. Flux labels every object of a release with the HelmRelease that created it."""

import re
from dataclasses import dataclass

from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import dig
from gpusteward_render.documents import Obj, parse_documents
from gpusteward_render.errors import InputError

HELM_RELEASE = Kind("helm.toolkit.fluxcd.io/v2", "HelmRelease")
FLUX_NAME = "helm.toolkit.fluxcd.io/name"
FLUX_NAMESPACE = "helm.toolkit.fluxcd.io/namespace"
# The same pair of labels on the objects of a Kustomization.
KUSTOMIZATION_LABELS = ("kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace")
# The field manager of Flux's Helm controller.
FLUX_MANAGER = "helm-controller"
# The labels' values are checked, since they go into commands that people paste.
_NAME = re.compile(r"[a-z0-9][-a-z0-9.]*")


@dataclass(frozen=True)
class HelmRelease:
    name: str
    namespace: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def arguments(self) -> str:
        """The arguments that name it in a flux or kubectl command."""
        return f"helmrelease {self.name} -n {self.namespace}"


def maker_of(obj: Obj) -> HelmRelease | None:
    """The HelmRelease that the object's labels name, or None."""
    name, namespace = (str(dig(obj, "metadata", "labels", key, default="")) for key in (FLUX_NAME, FLUX_NAMESPACE))
    return HelmRelease(name, namespace) if _NAME.fullmatch(name) and _NAME.fullmatch(namespace) else None


def maker_of_manifest(manifest: str) -> HelmRelease | None:
    """The HelmRelease that a stored manifest names. A failed or half uninstalled release may have no live object."""
    for text in re.split(r"(?m)^---\s", manifest):
        if FLUX_NAME in text:
            try:
                return next(map(maker_of, parse_documents(text, "a manifest")), None)
            except InputError:
                continue
    return None
