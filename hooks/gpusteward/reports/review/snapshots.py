"""A Rendering as a folder, with one file for each object.

Each file begins with a line that names its own path. Only such a file is ever replaced or deleted, so a user's copy
of one is safe.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from gpusteward.reports.review.masking.fingerprints import Fingerprints
from gpusteward.reports.review.masking.mask import Mask
from gpusteward.reports.review.masking.names import HIDDEN, MARKER
from gpusteward.reports.review.rendering import Assumptions, Declaration, Rendering, by_address
from gpusteward.runtime.kube.kinds import SECRET, Kind
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.kube.shapes import with_api_shape
from gpusteward_render.api.base import Model
from gpusteward_render.documents import dump_yaml, parse_documents, read_bytes, read_objects
from gpusteward_render.errors import InputError

LOCK = "snapshot.lock"
_GIVEN, _DERIVED = "chart", "operands"
_HEADER = "# Written by `gpusteward snapshot` as {}. Do not edit."


class _Lock(Model):
    format: Literal[1]
    assumptions: Assumptions
    declarations: dict[str, Declaration] = {}  # noqa: RUF012
    specs: dict[str, Obj] = {}  # noqa: RUF012
    fingerprints: Fingerprints | None = None


@dataclass(frozen=True)
class Staleness:
    """How a folder differs from a rendering, by path within the folder."""

    missing: dict[str, Any]
    outdated: dict[str, Any]
    left_over: list[str]

    def __bool__(self) -> bool:
        return bool(self.missing or self.outdated or self.left_over)


def staleness(folder: Path, rendering: Rendering) -> Staleness:
    """Compares the parsed content, since Git may have changed the line endings."""
    wanted = _files(_masked(rendering, folder))
    with _as_input_errors(folder):
        present = set(_our_files(folder))
        for part in (folder / _GIVEN, folder / _DERIVED):
            if part.is_symlink():
                raise InputError(f"nothing was changed, because {part} is a link")
        for path in (folder / name for name in wanted.keys() - present):
            if path.exists() or path.is_symlink():
                raise InputError(f"nothing was changed, because {path} is in the way, and is not a file of a snapshot")
        return Staleness(
            {name: content for name, content in wanted.items() if name not in present},
            {
                name: content
                for name, content in wanted.items()
                if name in present and not _has_content(folder / name, content)
            },
            sorted(present - wanted.keys()),
        )


def refresh(folder: Path, stale: Staleness) -> None:
    with _as_input_errors(folder):
        for name in stale.left_over:
            (folder / name).unlink()
        for name, content in (stale.missing | stale.outdated).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(f"{_HEADER.format(name)}\n{dump_yaml(content, sort_keys=True)}".encode())


def assumptions_in(folder: Path) -> Assumptions:
    return _lock_in(folder).assumptions


def read_snapshot(folder: Path) -> Rendering:
    lock = _lock_in(folder)
    parts: dict[str, list[Obj]] = {_GIVEN: [], _DERIVED: []}
    with _as_input_errors(folder):
        for name in (name for name in _our_files(folder) if name != LOCK):
            objects = read_objects(folder / name)
            try:
                list(map(with_api_shape, objects))
            except InputError as error:
                raise InputError(f"{folder / name}: {error}") from error
            parts[name.partition("/")[0]] += objects
    return Rendering(
        by_address(parts[_GIVEN]),
        by_address(parts[_DERIVED]),
        lock.specs,
        lock.assumptions,
        lock.declarations,
        is_fresh=False,
        fingerprints=lock.fingerprints,
    )


def aligned(old: Rendering, new: Rendering, live: Sequence[Obj] = ()) -> tuple[Rendering, Rendering]:
    """Restores in a snapshot each secret that the other side or the cluster also has. Any other secret has changed."""

    def align(side: Rendering, other: Rendering) -> Rendering:
        if fingerprints := side.fingerprints:
            known = Mask(other.content, live)
            candidates = known.secrets | known.digests | known.hidden_in([other.content, live])
            side = side.rewritten(lambda content: fingerprints.restored(content, candidates))
        return _without_secret_values(side, like=other)

    return align(old, new), align(new, old)


def _masked(rendering: Rendering, folder: Path) -> Rendering:
    mask, fingerprints = Mask(rendering.content), Fingerprints.following(_fingerprints_in(folder))
    if not fingerprints.keyed:
        # Unlike a values file, a Secret is seldom in Git, so no fingerprint of it may be put there to test guesses.
        rendering = _without_secret_values(rendering)
    masked = rendering.rewritten(lambda content: mask.data(content, fingerprints.of))
    return replace(masked, fingerprints=fingerprints if mask.secrets and MARKER.search(str(masked.content)) else None)


def _fingerprints_in(folder: Path) -> Fingerprints | None:
    """Also reads a lock that a merge conflict has broken, since otherwise the key would silently be dropped."""
    with suppress(InputError):
        return _lock_in(folder).fingerprints
    text = read_bytes(folder / LOCK) if (folder / LOCK).is_file() else b""
    found = re.search(rb"(?m)^  keyed: (true|false)\s[^:]*salt: \W?([0-9a-f]{32})", text)
    return Fingerprints(salt=found[2].decode(), keyed=found[1] == b"true") if found else None


def _without_secret_values(rendering: Rendering, like: Rendering | None = None) -> Rendering:
    """Hides every value of the Secrets, or with `like` only those that are hidden there."""
    given = dict(rendering.given)
    for key in (key for key, obj in rendering.given.items() if Kind.of(obj) == SECRET):
        values = given[key].get("stringData", {})
        unknown = (name for name in values if not like or dig(like.given, key, "stringData", name) == HIDDEN)
        given[key] = given[key] | {"stringData": values | dict.fromkeys(unknown, HIDDEN)}
    return replace(rendering, given=given)


def _lock_in(folder: Path) -> _Lock:
    if not (path := folder / LOCK).is_file():
        raise InputError(f"{folder} is a folder with no {LOCK}; `gpusteward snapshot` writes one")
    documents = parse_documents(read_bytes(path), str(path))
    return _Lock.from_stored(documents[0] if documents else {}, str(path))


def _files(rendering: Rendering) -> dict[str, Any]:
    parts = ((_GIVEN, rendering.given), (_DERIVED, rendering.derived))
    named = [(f"{part}/{_stem(obj)}", key, obj) for part, objects in parts for key, obj in objects.items()]
    # Some file systems ignore case.
    uses = Counter(stem.lower() for stem, _, _ in named)
    files = {
        f"{stem}{f'.{hashlib.sha256(ascii(key).encode()).hexdigest()[:8]}' * (uses[stem.lower()] > 1)}.yaml": obj
        for stem, key, obj in named
    }
    lock = _Lock(
        format=1,
        assumptions=rendering.assumptions,
        declarations=rendering.declarations,
        specs=rendering.specs,
        fingerprints=rendering.fingerprints,
    )
    return dict(sorted(files.items())) | {LOCK: lock.to_obj()}


def _stem(obj: Obj) -> str:
    words = filter(None, (obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"]))
    return re.sub(r"[^-.A-Za-z0-9]", "_", ".".join(words))[:200]


def _our_files(folder: Path) -> Iterator[str]:
    for path in sorted([folder / LOCK, *folder.glob(f"{_GIVEN}/*.yaml"), *folder.glob(f"{_DERIVED}/*.yaml")]):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and not path.is_symlink():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                if file.readline(1000).rstrip() == _HEADER.format(name):
                    yield name


def _has_content(path: Path, content: Any) -> bool:
    try:
        return parse_documents(read_bytes(path), str(path)) == [content]
    except InputError:
        # As after a merge conflict.
        return False


@contextmanager
def _as_input_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot use {error.filename or folder}: {error.strerror}") from error
