"""Changing CRDs: all are checked before one is written, and every write is conditional on the version read."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from gpusteward.lifecycle.crds.check import check, folded, refuse_harm
from gpusteward.lifecycle.crds.losses import losses
from gpusteward.lifecycle.crds.patches import content_of, content_patch, managers_patch, marks_of, marks_patch
from gpusteward.lifecycle.helm.marks import HELM
from gpusteward.lifecycle.helm.state import ReleaseId
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import CRD, Ref
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, is_deleting, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.text import cut

_ATTEMPTS = 10
_ESTABLISH_SECONDS = 30

T = TypeVar("T")


@dataclass(frozen=True)
class Update:
    """What one CRD needs. With no `release`, its owner stays as it is."""

    live: Obj | None
    wanted: Obj
    release: ReleaseId | None
    steps: Sequence[str]
    changes_content: bool = False

    def __str__(self) -> str:
        return f"{name_of(self.wanted)}: {', '.join(self.steps) or 'nothing to do'}"


def prepare(
    client: Client, pairs: Sequence[tuple[Obj | None, Obj]], release: ReleaseId | None
) -> tuple[list[Update], list[str]]:
    """The updates and their warnings, for pairs of a live CRD (None if missing) and the wanted one.

    Raises Problem if any would hurt a stored object, or would be refused.
    """
    changes = [change for live, wanted in pairs if live for change in check(client, live, wanted)]
    refuse_harm(changes)
    try:
        updates = [
            _prepare_change(client, live, wanted, release) if live else _prepare_creation(client, wanted, release)
            for live, wanted in pairs
        ]
    except ApiError as error:
        if error.is_transient:
            raise
        # The server may quote a whole schema.
        cause = cut(" ".join(error.message.split()), 1500)
        raise Problem(f"nothing was changed, because a dry run was refused: {cause}") from error
    warnings = []
    for live, wanted in pairs:
        harmless = [change for change in changes if change.crd == name_of(wanted)]
        if line := folded(harmless, list(losses(live, wanted)) if live else [], None):
            warnings.append(f"{name_of(wanted)}: {line}")
    return updates, warnings


@dataclass
class Updater:
    """Performs updates. One instance serves every retry, so that each CRD is reported once, with all its steps."""

    client: Client
    say: Callable[[str], None]
    _steps: defaultdict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    _reported: set[str] = field(default_factory=set)
    _changed: set[str] = field(default_factory=set)

    def perform(self, updates: Sequence[Update]) -> None:
        for update in updates:
            name, live = name_of(update.wanted), update.live
            self._steps[name] |= dict.fromkeys(update.steps)
            self._changed |= {name} if live is None or update.changes_content else set()
            if live is None:
                _create(self.client, update.wanted, update.release)
            elif update.steps:
                if update.changes_content:
                    live = _patch(self.client, live, content_patch(live, update.wanted))
                # The ownership marks are written last, so that Helm accepts no CRD that is only half adopted.
                if changes := _ownership_patch(live, update.wanted, update.release):
                    _patch(self.client, live, changes)
            if update.steps or name not in self._reported:
                self._reported.add(name)
                self.say(str(replace(update, steps=list(self._steps.pop(name)))))
        for name in sorted(self._changed):
            _await_established(self.client, name)


def again_on_conflict(attempt: Callable[[], T]) -> T:
    """Runs `attempt`, and runs it again after a conflict. It must therefore read and decide for itself."""
    for _ in range(_ATTEMPTS - 1):
        try:
            return attempt()
        except ApiError as error:
            if error.code != 409:
                raise
    return attempt()


def _prepare_creation(client: Client, wanted: Obj, release: ReleaseId | None) -> Update:
    _create(client, wanted, release, dry_run=True)
    return Update(None, wanted, release, [f"create for release {release}" if release else "create"])


def _prepare_change(client: Client, live: Obj, wanted: Obj, release: ReleaseId | None) -> Update:
    if is_deleting(live):
        raise Problem(f"nothing was changed, because the CRD {name_of(live)} is being deleted")
    content, ownership = content_patch(live, wanted), _ownership_patch(live, wanted, release)
    # The dry run finds any refusal, and fills in the defaults without which equal specs look different.
    result = _patch(client, live, _combined(content, ownership), dry_run=True) if content or ownership else live
    before, after = content_of(live), content_of(result)
    changes_spec = before["spec"] != after["spec"]
    changes_metadata = "metadata" in content
    needed = {
        "update the schema": changes_spec,
        "set labels, annotations and the keep policy": changes_metadata,
        f"hand to release {release}": bool(marks_patch(live, release)),
        "make Helm the manager of its fields": bool(managers_patch(live, wanted, release)),
    }
    steps = [step for step, is_needed in needed.items() if is_needed]
    return Update(live, wanted, release, steps, changes_spec or changes_metadata)


def _combined(first: Obj, second: Obj) -> Obj:
    """One patch with the effect of two. Unlike applying one to the other, it keeps the nulls."""
    both = {
        key: _combined(first[key], value)
        for key, value in second.items()
        if isinstance(value, dict) and isinstance(first.get(key), dict)
    }
    return first | second | both


def _ownership_patch(live: Obj, wanted: Obj, release: ReleaseId | None) -> Obj:
    return _combined(marks_patch(live, release), managers_patch(live, wanted, release))


def _patch(client: Client, live: Obj, changes: Obj, *, dry_run: bool = False) -> Obj:
    precondition = {"metadata": {"resourceVersion": live["metadata"]["resourceVersion"]}}
    return client.patch(Ref.of(live), _combined(changes, precondition), dry_run=dry_run)


def _create(client: Client, wanted: Obj, release: ReleaseId | None, *, dry_run: bool = False) -> None:
    # An apply carries the name in its path, so that RBAC can limit `create` by resourceNames.
    marked = merged(wanted, {"metadata": marks_of(release)}) if release else wanted
    client.apply(marked, manager=HELM, force=False, dry_run=dry_run)


def _await_established(client: Client, name: str) -> None:
    deadline = time.monotonic() + _ESTABLISH_SECONDS
    while True:
        crd = client.get(Ref(CRD, name)) or {}
        if dig(condition_of(crd, "Established"), "status") == "True":
            return
        if time.monotonic() > deadline:
            cause = dig(condition_of(crd, "NamesAccepted"), "message", default="it gives no reason")
            raise Problem(f"the API server does not serve the CRD {name} after {_ESTABLISH_SECONDS} s: {cause}")
        time.sleep(0.1)
