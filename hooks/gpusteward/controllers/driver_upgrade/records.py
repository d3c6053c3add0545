"""What an upgrade stores in the hold."""

from datetime import datetime

from gpusteward.controllers.driver_upgrade.coverage import is_upgrade
from gpusteward.controllers.driver_upgrade.revisions import NodeDriver
from gpusteward.disruption.runner import Operation
from gpusteward.fleet.holds import Change, hold_of, with_record
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.records import Record
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.upgrade_marks import State
from gpusteward.runtime.kube.objects import parse_time


class Notes(Record):
    # The UID of a pod that is replaced on request, though it is current.
    replaces: str = ""
    # The digest of the loaded modules, while they and their users are to be left alone.
    keeps: str = ""
    failure: str = ""
    # What was tried when it failed. Anything else is worth a new try.
    tried: str = ""
    # A revision that did not work here. It outlasts a new try, which proves nothing until it has passed.
    broke: str = ""

    def for_a_try(self, driver: NodeDriver, is_forced: bool) -> "Notes":
        replaces = driver.current.uid if is_forced and driver.current else ""
        keeps = driver.target.digest if driver.keeps_modules and not is_forced else ""
        return Notes(replaces=replaces, keeps=keeps, broke=self.broke)


def _migrate(node: Node, _now: datetime) -> Node:
    hold = hold_of(node)
    if not hold or hold.format > 1 or not is_upgrade(hold.holder):
        return node
    state = hold.notes.get("state", State.FAILED)
    if state != State.FAILED:
        labels = {keys.UPGRADE_STATE: Change(before=State.REQUIRED.value, set=state)}
        hold = hold.but(step=state, step_since=parse_time(hold.notes["since"]), labels=labels)
    return with_record(node, hold)


UPGRADE = Operation(set(State) - {State.REQUIRED, State.DONE, State.FAILED}, _migrate)
