"""Flux's marks. It labels every object of a release with the HelmRelease that made it."""

import re
from dataclasses import dataclass

from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import dig
from gpusteward_render.documents import Obj, parse_documents
from gpusteward_render.errors import InputError

HELM_RELEASE = Kind("helm.toolkit.fluxcd.io/v2", "HelmRelease")
FLUX_NAME = "helm.toolkit.fluxcd.io/name"
FLUX_NAMESPACE = "helm.toolkit.fluxcd.io/namespace"
# The names go into commands that people paste.
_NAME = re.compile(r"[a-z0-9][-a-z0-9.]*")


@dataclass(frozen=True)
class HelmRelease:
    name: str
    namespace: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def arguments(self) -> str:
        """For flux and kubectl."""
        return f"helmrelease {self.name} -n {self.namespace}"


def maker_of(obj: Obj) -> HelmRelease | None:
    name, namespace = (str(dig(obj, "metadata", "labels", key, default="")) for key in (FLUX_NAME, FLUX_NAMESPACE))
    return HelmRelease(name, namespace) if _NAME.fullmatch(name) and _NAME.fullmatch(namespace) else None


def maker_of_manifest(manifest: str) -> HelmRelease | None:
    """By the stored manifest, since a release that has failed or is half uninstalled may have no object left."""
    for text in re.split(r"(?m)^---\s", manifest):
        if FLUX_NAME in text:
            try:
                return next(map(maker_of, parse_documents(text, "a manifest")), None)
            except InputError:
                continue
    return None
