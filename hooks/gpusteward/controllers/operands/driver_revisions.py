"""Records which driver the spec asks for, as a revision of its rollout."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache

from gpusteward.controllers.labeling.driver_changes import pools_leaving_for
from gpusteward.controllers.labeling.policy import read_policy
from gpusteward.controllers.operands.owned import OperandSet, is_main_driver
from gpusteward.controllers.operands.removal import is_leaving
from gpusteward.controllers.operands.render_inputs import RenderInputs
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.rollout.revisions import Revision, RolloutRecord
from gpusteward.disruption.rollout.storage import StoredRollout, record_for, watch_revisions
from gpusteward.fleet.records import digest
from gpusteward.runtime.engine.actions import Action
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import NVIDIA_DRIVER
from gpusteward.runtime.kube.objects import Obj, dig, kind_and_name, pick
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.errors import InputError
from gpusteward_render.operands.driver import Build
from gpusteward_render.operands.site import Site, System
from gpusteward_render.operands.stacks import SPECS, driver_build, driver_daemonsets

# A revision must not depend on which nodes exist at the moment.
ANY_SYSTEM = System("ubuntu", "24.04", "kernel")
_POD_COUNTS = ("desiredNumberScheduled", "updatedNumberScheduled", "numberReady")


@dataclass(frozen=True)
class DriverRevisions:
    view: View
    owner: Obj
    operand_set: OperandSet
    site: Site
    # With its default versions filled in.
    spec: Obj

    def record(self, namespace: str, live: Sequence[Obj], now: datetime) -> tuple[RolloutRecord | None, list[Action]]:
        """The record of the driver's rollout, and the writes that must precede a new template.

        There is no record for a driver that is not upgraded automatically.
        """
        watch_revisions(self.view, namespace)
        # The rollout reports an unreadable ledger or status, and starts nothing.
        with suppress(InputError):
            stored = StoredRollout(Ledger(self.view.without_waking(), namespace), self.owner)
            drivers = [obj for obj in live if is_main_driver(obj)]
            is_automatic = read_policy(self.view, "").upgrades_driver_of(self.operand_set.pool)
            candidate = stored.record.candidate
            if is_automatic:
                self._want(stored, drivers, now)
                self._inherit(stored, namespace)
            is_another_install = (
                stored.is_inherited and not drivers and stored.record.candidate not in (None, candidate)
            )
            if stored.is_inherited and all(map(is_leaving, drivers)):
                # The canaries have lost their driver with the resource, so they get it and soak again.
                stored.record = stored.record.but(trial=stored.record.trial.but(soaking_since=None))
            if is_another_install or not (is_automatic or stored.record.candidate):
                # What the fleet ran then says nothing about what it should run now.
                stored.record = stored.record.but(stable=None, is_returning=False)
            if is_automatic or not stored.is_new:
                stored.save()
            return stored.record if is_automatic else None, [*stored.preconditions(), *stored.ledger.actions()]
        return None, []

    def _want(self, stored: StoredRollout, drivers: Sequence[Obj], now: datetime) -> None:
        record = stored.record
        wanted = self._revision(self.work_of(self.spec, self.site), record)
        is_changed = not record.wanted or record.wanted.digest != wanted.digest
        if is_changed and (running := self._running_everywhere(drivers, record)):
            is_known = any(
                known and known.digest == running.digest for known in (wanted, record.stable, record.candidate)
            )
            stored.record = record if is_known else record.but(stable=running)
        stored.want(wanted, now)

    def _inherit(self, stored: StoredRollout, namespace: str) -> None:
        """A new pool's stable driver is that of the pool which its nodes are leaving, even if that pool is deleted."""
        record = stored.record
        if record.stable or not record.candidate or not self.operand_set.pool:
            return
        for pool in pools_leaving_for(self.view, self.operand_set.pool):
            earlier = record_for(self.view, namespace, f"{NVIDIA_DRIVER.name}/{pool}")
            if earlier and earlier.stable and earlier.stable.work:
                stable: Revision | None = self._revision(earlier.stable.work, record)
            else:
                operands = replace(self.operand_set, pool=pool).read(self.view)
                stable = self._running_everywhere(list(filter(is_main_driver, operands)), record)
            if stable:
                stored.record = record.settled() if stable == record.candidate else record.but(stable=stable)
                return

    def _running_everywhere(self, drivers: Sequence[Obj], record: RolloutRecord) -> Revision | None:
        """What the fleet runs, if all its driver pods are current and ready. It may have got there without us."""
        counts = [{dig(obj, "status", count, default=0) for count in _POD_COUNTS} for obj in drivers]
        inputs = RenderInputs.on(drivers[0]) if drivers else None
        if not inputs or any(len(numbers) > 1 for numbers in counts) or not any(map(max, counts)):
            return None
        site = replace(self.site, config_keys=inputs.config_keys, conventions=inputs.conventions)
        with suppress(InputError):
            return self._revision(self.work_of(inputs.spec, site), record)
        return None

    def work_of(self, spec: Obj, site: Site) -> Obj:
        """All that a driver's pods are rendered from, apart from the nodes."""
        if self.operand_set.pool:
            spec = merged(spec, dict.fromkeys(("upgradePolicy", "nodeSelector", "default")))
        else:
            spec = merged(
                pick(spec, "driver", "gds", "gdrcopy", "daemonsets", "hostPaths"), {"driver": {"upgradePolicy": None}}
            )
        config_keys = {name: list(names) for name, names in site.config_keys}
        return {"spec": spec, "configKeys": config_keys, "conventions": site.conventions}

    def _revision(self, work: Obj, record: RolloutRecord) -> Revision:
        """A known revision keeps its digest, even if the release that recorded it rendered it differently."""
        known = [revision for revision in (record.stable, record.candidate) if revision and revision.work]
        if same := next((revision for revision in known if revision.work == work), None):
            return same
        id = self._digest(work)
        for revision in known:
            with suppress(InputError):
                if self._digest(revision.work) == id:
                    return revision
        build = driver_build(SPECS[self.owner["kind"]].from_stored(work["spec"]))
        return Revision(digest=id, id=id, name=build.driver.reference().rpartition(":")[2] if build else "", work=work)

    def _digest(self, work: Obj) -> str:
        drivers = self.render(work, Site(self.site.namespace, systems=(ANY_SYSTEM,)))
        return digest([obj["spec"]["template"] for obj in drivers])

    def render(self, work: Obj, site: Site) -> list[Obj]:
        config_keys = tuple((name, tuple(names)) for name, names in work["configKeys"].items())
        site = replace(site, config_keys=config_keys, conventions=work["conventions"])
        return _rendered(self.owner["kind"], self.operand_set.pool, json.dumps(work["spec"], sort_keys=True), site)


def stable_build(view: View, namespace: str, owner: Obj) -> Build | None:
    """The stable driver, while another is on trial or the nodes are going back from it."""
    record = record_for(view, namespace, kind_and_name(owner))
    if not (record and record.stable and record.stable.work and (record.candidate or record.is_returning)):
        return None
    return driver_build(SPECS[owner["kind"]].from_stored(record.stable.work["spec"]))


@lru_cache(32)
def _rendered(kind: str, pool: str, spec: str, site: Site) -> list[Obj]:
    return driver_daemonsets(pool, SPECS[kind].from_stored(json.loads(spec)), site)
