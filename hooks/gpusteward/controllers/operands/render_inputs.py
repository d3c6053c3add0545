"""What a driver's or toolkit's DaemonSet was rendered from. It distinguishes a new spec from a new release of ours."""

import json
from collections.abc import Sequence

from pydantic import ValidationError

from gpusteward.controllers.operands.drift import RENDERED_FROM
from gpusteward.controllers.operands.owned import is_main_driver
from gpusteward.runtime.kube.kinds import NVIDIA_DRIVER
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, labels_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.api.base import Model
from gpusteward_render.api.components import Image
from gpusteward_render.operands.driver import Build
from gpusteward_render.operands.site import system_served

# The parts of a spec that end up in the kernel, with the container of each.
_CONTAINERS = {"driver": "nvidia-driver-ctr", "gds": "nvidia-fs-ctr", "gdrcopy": "nvidia-gdrcopy-ctr"}


class RenderInputs(Model):
    # With `versions` filled in.
    spec: Obj
    # The default versions in use, for the parts whose spec names no version.
    versions: dict[str, str] = {}  # noqa: RUF012
    runtime: str
    config_keys: tuple[tuple[str, tuple[str, ...]], ...] = ()
    rival_pools: tuple[str, ...] = ()
    conventions: str = ""
    template: Obj
    # The inputs before the last change, if their template came from an earlier release. A revert restores it, so that
    # the nodes which still run it stay as they are.
    before: "RenderInputs | None" = None

    @classmethod
    def on(cls, daemonset: Obj) -> "RenderInputs | None":
        try:
            return cls.model_validate_json(annotations_of(daemonset).get(RENDERED_FROM, ""), extra="ignore")
        except ValidationError:
            return None

    def annotating(self, daemonset: Obj) -> Obj:
        text = json.dumps(
            self.model_dump(mode="json", by_alias=True, exclude_none=True), separators=(",", ":"), sort_keys=True
        )
        return daemonset | {"metadata": merged(daemonset["metadata"], {"annotations": {RENDERED_FROM: text}})}


def default_versions(build: Build | None) -> dict[str, str]:
    """This release's default version of each part that is deployed and whose spec names no version."""
    return {
        part: image.version
        for part, image in _images(build).items()
        if "version" not in image.model_fields_set and image.reference() != image.image
    }


def versions_in_use(build: Build | None, live: Sequence[Obj], stable: Build | None) -> dict[str, str]:
    """Like `default_versions`, but a version that is already running takes precedence over this release's default.

    So does that of the `stable` driver while another is on trial, since a revert may take `version` out of the spec.
    """
    versions, images = default_versions(build), _images(build)
    versions |= {part: image.version for part, image in _images(stable).items() if part in versions and image.version}
    for daemonset in filter(is_main_driver, live):
        inputs = RenderInputs.on(daemonset)
        running = inputs.versions if inputs else {part: _version_in(daemonset, part, images[part]) for part in versions}
        versions |= {part: running[part] for part in versions if running.get(part)}
    return versions


def with_versions(owner: Obj, versions: dict[str, str]) -> Obj:
    """The owner's spec with these versions filled in, for rendering. The stored spec is never changed."""
    patch: Obj = {part: {"version": version} for part, version in versions.items()}
    if owner["kind"] == NVIDIA_DRIVER.name:
        patch |= patch.pop("driver", {})
    spec: Obj = merged(owner.get("spec"), patch)
    return spec


def version_field(owner: Obj, part: str) -> str:
    return "version" if (owner["kind"], part) == (NVIDIA_DRIVER.name, "driver") else f"{part}.version"


def _images(build: Build | None) -> dict[str, Image]:
    parts = (("driver", build.driver), ("gds", build.gds), ("gdrcopy", build.gdrcopy)) if build else ()
    return {part: image for part, image in parts if image.enabled}


def _version_in(daemonset: Obj, part: str, image: Image) -> str:
    """The version in the container's image, for a DaemonSet of version 0.1.0, which recorded no inputs."""
    containers = dig(daemonset, "spec", "template", "spec", "containers", default=())
    running = next((c.get("image", "") for c in containers if c["name"] == _CONTAINERS[part]), "")
    system = system_served(labels_of(daemonset))
    name, _, tag = running.rpartition(":")
    is_alike = name == image.reference().rpartition(":")[0] and tag.endswith(system.image_suffix)
    return str(tag.removesuffix(system.image_suffix)) if is_alike else ""
