"""What an upgrade stores in the hold."""

from datetime import datetime

from gpusteward.controllers.driver_upgrade.coverage import is_upgrade
from gpusteward.controllers.driver_upgrade.revisions import NodeDriver
from gpusteward.disruption.runner import Operation
from gpusteward.fleet.holds import Override, hold_of, with_record
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.records import Record
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.upgrade_marks import UpgradeState
from gpusteward.runtime.kube.objects import parse_time


class UpgradeNotes(Record):
    # The UID of a pod that is replaced on request, though it is current.
    replaces: str = ""
    # The digest of the loaded kernel modules, if the upgrade leaves them and their users alone.
    keeps: str = ""
    failure: str = ""
    # A digest of the driver and policy that failed. Any change to them leads to a new attempt.
    tried: str = ""
    # A revision that did not work on this node. It stays during a new attempt, until that has succeeded.
    broke: str = ""

    def for_attempt(self, driver: NodeDriver, is_forced: bool) -> "UpgradeNotes":
        replaces = driver.current.uid if is_forced and driver.current else ""
        keeps = driver.target.digest if driver.keeps_modules and not is_forced else ""
        return UpgradeNotes(replaces=replaces, keeps=keeps, broke=self.broke)


def _migrate(node: Node, _now: datetime) -> Node:
    hold = hold_of(node)
    if not hold or hold.format > 1 or not is_upgrade(hold.holder):
        return node
    state = hold.notes.get("state", UpgradeState.FAILED)
    if state != UpgradeState.FAILED:
        labels = {keys.UPGRADE_STATE: Override(before=UpgradeState.REQUIRED.value, set=state)}
        hold = hold.but(step=state, step_since=parse_time(hold.notes["since"]), labels=labels)
    return with_record(node, hold)


UPGRADE = Operation(set(UpgradeState) - {UpgradeState.REQUIRED, UpgradeState.DONE, UpgradeState.FAILED}, _migrate)
