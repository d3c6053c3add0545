"""The pre-upgrade hook's work on our CRDs."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import assert_never

from gpusteward.lifecycle.crds.owners import Installed, survey
from gpusteward.lifecycle.crds.ownership_rules import Course, Ruling, Wishes, decide
from gpusteward.lifecycle.crds.skew import is_newer, verify
from gpusteward.lifecycle.crds.updates import Performer, again_on_conflict, prepare
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.objects import Obj, name_of
from gpusteward_render.crds import our_crds


@dataclass(frozen=True)
class Upkeep:
    client: Client
    wishes: Wishes
    record_namespaces: Sequence[str]
    wait_seconds: int
    say: Callable[[str], None]
    warn: Callable[[str], None]
    # Why an owner's records may be out of sight, even where we may look.
    why_blind: str = ""

    def run(self) -> None:
        for warning in again_on_conflict(self._attempt):
            self.warn(warning)

    @cached_property
    def _performer(self) -> Performer:
        return Performer(self.client, self.say)

    def _attempt(self) -> list[str]:
        ours = our_crds()
        installed, ruling = self._decide_patiently(ours)
        if ruling.warning:
            self.warn(ruling.warning)
        match ruling.course:
            case Course.STOP | Course.WAIT:
                raise Problem(ruling.reason)
            case Course.VERIFY:
                warnings = verify(installed, ours, is_rollback=self.wishes.is_rollback)
                fit = "are as new as" if self.wishes.is_rollback else "have every field that"
                self.say(f"{ruling.reason} They are left alone, and {fit} this version needs.")
            case Course.ADOPT | Course.APPLY:
                self.say(ruling.reason)
                warnings = self._apply(installed, ours)
            case _:
                assert_never(ruling.course)
        return warnings

    def _decide_patiently(self, ours: Sequence[Obj]) -> tuple[list[Installed], Ruling]:
        deadline = time.monotonic() + self.wait_seconds
        while True:
            installed = survey(self.client, map(name_of, ours), self.record_namespaces, why_blind=self.why_blind)
            ruling = decide(installed, self.wishes, datetime.now(UTC))
            if ruling.course is not Course.WAIT or time.monotonic() >= deadline:
                return installed, ruling
            time.sleep(1)

    def _apply(self, installed: Sequence[Installed], ours: Sequence[Obj]) -> list[str]:
        pairs, warnings = [], []
        for found, crd in zip(installed, ours, strict=True):
            if found.crd and is_newer(found.crd, crd):
                warnings += verify([found], [crd])
                self.say(f"{found.name} keeps its newer schema, {found.schema_version}.")
                crd = _as_its_chart_has_it(found.crd, like=crd)
            pairs.append((found.crd, crd))
        updates, costs = prepare(self.client, pairs, self.wishes.adopt_for)
        self._performer.perform(updates)
        return [*dict.fromkeys(warnings), *costs]


def _as_its_chart_has_it(live: Obj, like: Obj) -> Obj:
    """Its own spec, and its own values of the labels and annotations that our chart sets."""
    metadata = {
        part: {key: live["metadata"].get(part, {}).get(key, value) for key, value in like["metadata"][part].items()}
        for part in ("labels", "annotations")
    }
    return like | {"metadata": like["metadata"] | metadata, "spec": live["spec"]}
