"""Records which driver the spec asks for, and keeps the stable driver available to new nodes.

A DaemonSet gives every new pod its latest template. So while a driver is on trial, labeling gives a new node another
value of the driver's gate, and a second DaemonSet serves that value with the stable driver.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache

from gpusteward.controllers.labeling.driver_changes import pools_leaving_for
from gpusteward.controllers.labeling.policy import read_policy
from gpusteward.controllers.operands.node_groups import NodeGroups
from gpusteward.controllers.operands.owned import OperandSet, is_main_driver
from gpusteward.controllers.operands.removal import is_leaving
from gpusteward.controllers.operands.render_inputs import RenderInputs
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.rollout.revisions import Revision, RolloutRecord
from gpusteward.disruption.rollout.storage import StoredRollout, record_for, watch_revisions
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.pods import driver_pods_in
from gpusteward.fleet.records import digest
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.engine.actions import Action, Patch
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CONFIG_MAP, DAEMON_SET, NVIDIA_DRIVER
from gpusteward.runtime.kube.objects import Obj, annotations_of, has_labels, kind_and_name, name_of, pick
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.errors import InputError
from gpusteward_render.operands import marks
from gpusteward_render.operands.driver import Build
from gpusteward_render.operands.needs import needed_by
from gpusteward_render.operands.site import Site, System
from gpusteward_render.operands.stacks import SPECS, driver_build, driver_daemonsets

# A revision must not depend on which nodes exist at the moment.
_ANY_SYSTEM = System("ubuntu", "24.04", "kernel")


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

    def with_stable_drivers(self, wanted: Sequence[Obj], record: RolloutRecord | None) -> list[Obj]:
        """The objects with each driver's revision noted, and with the DaemonSets for nodes on the stable driver."""
        revision = record.wanted if record else None
        objects = [_noting(obj, revision) if is_main_driver(obj) else obj for obj in wanted]
        if not (systems := NodeGroups.read(self.view).systems_on_stable_driver(self.operand_set.pool)):
            return objects
        stable = record.stable if record and record.stable and record.stable.work else None
        work = stable.work if stable else self._work(self.spec, self.site)
        drivers = self._render(work, replace(self.site, systems=tuple(sorted(systems))))
        return [*objects, *(_noting(_for_stable_gate(obj), stable or revision) for obj in drivers)]

    def config_maps_of_stable(self, record: RolloutRecord | None) -> set[str]:
        """These must stay for new nodes, even if the candidate no longer names them."""
        if not (record and record.candidate and record.stable and record.stable.work):
            return set()
        drivers = self._render(record.stable.work, replace(self.site, systems=(_ANY_SYSTEM,)))
        return {needed.name for needed in needed_by(drivers) if needed.kind == CONFIG_MAP.name}

    def gating(self, wanted: Sequence[Obj], live: Sequence[Obj], record: RolloutRecord | None) -> list[Action]:
        """Gives the stable driver to the nodes that have none, before a DaemonSet gets the candidate.

        Labeling does that for later nodes. These were labeled a moment ago, or their resource has been recreated.
        """
        serving = {_version_of(obj) for obj in live if is_main_driver(obj) and not is_leaving(obj)}
        coming = [obj for obj in wanted if is_main_driver(obj) and _version_of(obj) not in serving]
        if not (coming and record and record.for_new_nodes):
            return []
        served = {pod.node for pod in self.view.fetch(driver_pods_in(self.site.namespace)) if not pod.is_deleting}
        selector = coming[0]["spec"]["template"]["spec"]["nodeSelector"]
        nodes = (node for node in self.view.fetch(NODE_METADATA) if has_labels(node, selector) and not hold_of(node))
        why, gate = (
            "its driver is on trial, so it gets the stable one",
            {"metadata": {"labels": {keys.DRIVER: keys.STABLE}}},
        )
        return [Patch(node.identity(), why, gate, metadata_only=True) for node in nodes if node.name not in served]

    def _want(self, stored: StoredRollout, drivers: Sequence[Obj], now: datetime) -> None:
        record = stored.record
        wanted = self._revision(self._work(self.spec, self.site), record)
        is_changed = not record.wanted or record.wanted.digest != wanted.digest
        if is_changed and (running := self._running_everywhere(drivers, record)):
            is_known = running.digest in (
                wanted.digest,
                *(each.digest for each in (record.stable, record.candidate) if each),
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
        counts = [
            {
                (obj.get("status") or {}).get(f, 0)
                for f in ("desiredNumberScheduled", "updatedNumberScheduled", "numberReady")
            }
            for obj in drivers
        ]
        inputs = RenderInputs.on(drivers[0]) if drivers else None
        if not inputs or any(len(numbers) > 1 for numbers in counts) or not any(map(max, counts)):
            return None
        site = replace(self.site, config_keys=inputs.config_keys, conventions=inputs.conventions)
        with suppress(InputError):
            return self._revision(self._work(inputs.spec, site), record)
        return None

    def _work(self, spec: Obj, site: Site) -> Obj:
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
        drivers = self._render(work, Site(self.site.namespace, systems=(_ANY_SYSTEM,)))
        return digest([obj["spec"]["template"] for obj in drivers])

    def _render(self, work: Obj, site: Site) -> list[Obj]:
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


def _version_of(daemonset: Obj) -> tuple[str, str | None]:
    return name_of(daemonset), annotations_of(daemonset).get(marks.REVISION)


def _noting(daemonset: Obj, revision: Revision | None) -> Obj:
    note = {"annotations": {marks.REVISION: revision.id}} if revision else {}
    return daemonset | {"metadata": merged(daemonset["metadata"], note)}


def _for_stable_gate(driver: Obj) -> Obj:
    made, name = deepcopy(driver), f"{name_of(driver)}-stable"
    metadata, spec = made["metadata"], made["spec"]
    metadata["name"], metadata["annotations"][marks.MADE_AS] = name, f"{DAEMON_SET.name}/{name}"
    for labels in (metadata["labels"], spec["selector"]["matchLabels"], spec["template"]["metadata"]["labels"]):
        labels[marks.STABLE_DRIVER] = "true"
    spec["template"]["spec"]["nodeSelector"][keys.DRIVER] = keys.STABLE
    return made
