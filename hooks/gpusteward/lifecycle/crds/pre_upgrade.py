"""The pre-upgrade hook's work on our CRDs."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import assert_never

from gpusteward.lifecycle.crds.owners import InstalledCrd, read_installed_crds
from gpusteward.lifecycle.crds.ownership_rules import CrdDecision, CrdStep, Wishes, decide
from gpusteward.lifecycle.crds.skew import is_newer, verify
from gpusteward.lifecycle.crds.updates import Updater, again_on_conflict, prepare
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
    # If set, an owner whose records are not found counts as unreadable for this reason, and not as gone.
    why_blind: str = ""

    def run(self) -> None:
        for warning in again_on_conflict(self._attempt):
            self.warn(warning)

    @cached_property
    def _updater(self) -> Updater:
        return Updater(self.client, self.say)

    def _attempt(self) -> list[str]:
        ours = our_crds()
        installed, decision = self._decide_after_waiting(ours)
        if decision.warning:
            self.warn(decision.warning)
        match decision.step:
            case CrdStep.STOP | CrdStep.WAIT:
                raise Problem(decision.reason)
            case CrdStep.VERIFY:
                warnings = verify(installed, ours, is_rollback=self.wishes.is_rollback)
                fit = "are as new as" if self.wishes.is_rollback else "have every field that"
                self.say(f"{decision.reason} They are left alone, and {fit} this version needs.")
            case CrdStep.ADOPT | CrdStep.APPLY:
                self.say(decision.reason)
                warnings = self._apply(installed, ours)
            case _:
                assert_never(decision.step)
        return warnings

    def _decide_after_waiting(self, ours: Sequence[Obj]) -> tuple[list[InstalledCrd], CrdDecision]:
        deadline = time.monotonic() + self.wait_seconds
        while True:
            installed = read_installed_crds(
                self.client, map(name_of, ours), self.record_namespaces, why_blind=self.why_blind
            )
            decision = decide(installed, self.wishes, datetime.now(UTC))
            if decision.step is not CrdStep.WAIT or time.monotonic() >= deadline:
                return installed, decision
            time.sleep(1)

    def _apply(self, installed: Sequence[InstalledCrd], ours: Sequence[Obj]) -> list[str]:
        pairs, warnings = [], []
        for found, crd in zip(installed, ours, strict=True):
            if found.crd and is_newer(found.crd, crd):
                warnings += verify([found], [crd])
                self.say(f"{found.name} keeps its newer schema, {found.schema_version}.")
                crd = _with_live_schema(found.crd, like=crd)
            pairs.append((found.crd, crd))
        updates, schema_warnings = prepare(self.client, pairs, self.wishes.adopt_for)
        self._updater.perform(updates)
        return [*dict.fromkeys(warnings), *schema_warnings]


def _with_live_schema(live: Obj, like: Obj) -> Obj:
    """Our CRD `like`, but with the live CRD's spec and its values for the labels and annotations that we set."""
    metadata = {
        part: {key: live["metadata"].get(part, {}).get(key, value) for key, value in like["metadata"][part].items()}
        for part in ("labels", "annotations")
    }
    return like | {"metadata": like["metadata"] | metadata, "spec": live["spec"]}
