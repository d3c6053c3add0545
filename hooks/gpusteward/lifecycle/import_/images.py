"""Corrects image references. NVIDIA has renamed some images, so an old name with a new tag may not exist."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gpusteward.lifecycle.import_.fields import parts_of
from gpusteward.runtime.kube.objects import Obj
from gpusteward_render.api.base import Model
from gpusteward_render.api.components import Image
from gpusteward_render.api.driver import Driver, Gdrcopy, Gds
from gpusteward_render.api.virtual_machines import VgpuManager

_NVIDIAS = "nvcr.io/nvidia"


@dataclass(frozen=True)
class _Renamed:
    old_repository: str
    old_name: str
    since: tuple[int, int]


_VALIDATOR = _Renamed(f"{_NVIDIAS}/cloud-native", "gpu-operator-validator", (25, 10))
_RENAMED = {
    "validator": _VALIDATOR,
    "nodeStatusExporter": _VALIDATOR,
    "gfd": _Renamed(_NVIDIAS, "gpu-feature-discovery", (0, 15)),
}


@dataclass(frozen=True)
class ImageFix:
    path: tuple[str, ...]
    # A merge patch for that part of the spec.
    changes: Obj
    # What to tell the user. Empty if the image is the one that ran before.
    message: str = ""


def image_fixes(spec: Model) -> Iterator[ImageFix]:
    for path, part in parts_of(spec):
        if not isinstance(part, Image):
            continue
        if "/" in part.image and not {"repository"} & part.model_fields_set and part.reference() != part.image:
            yield ImageFix(path, {"repository": ""})
        elif isinstance(part, Driver | Gds | Gdrcopy | VgpuManager) and (
            tagged := re.fullmatch(r"([^@]+):([^/:@]+)", part.image)
        ):
            # NVIDIA's operator appends the system to a whole reference too.
            yield ImageFix(path, {"repository": "", "image": tagged[1], "version": tagged[2]})
        elif path and path[-1] in _RENAMED and part.reference() != part.image:
            yield from _match_name_to_tag(path, part, _RENAMED[path[-1]])
        elif path == ("vfioManager",) and (part.image == "cuda" or "-base-" in part.version):
            changes = dict.fromkeys(("image", "version", *(["repository"] * part.repository.startswith(_NVIDIAS))))
            yield ImageFix(path, changes, "runs k8s-driver-manager, since the image cuda lacks the program vfio-manage")


def _match_name_to_tag(path: tuple[str, ...], part: Image, renamed: _Renamed) -> Iterator[ImageFix]:
    defaults = type(part)()  # type: ignore[call-arg]
    tag = re.match(r"v(\d+)\.(\d+)", part.version)
    if not tag or part.image not in (renamed.old_name, defaults.image):
        return
    is_old = (int(tag[1]), int(tag[2])) < renamed.since
    repository, name = (renamed.old_repository, renamed.old_name) if is_old else (defaults.repository, defaults.image)
    repository = repository if part.repository.startswith(_NVIDIAS) else part.repository
    if (repository, name) != (part.repository, part.image):
        message = f"runs the image {repository}/{name}, which is where NVIDIA has the tag {part.version}"
        yield ImageFix(path, {"repository": repository, "image": name}, message)
