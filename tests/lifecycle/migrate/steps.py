"""What the tests of a migration have in common."""

from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, DAEMON_SET, DEPLOYMENT, RUNTIME_CLASS, VENDOR_CLUSTER_POLICY
from gpusteward.runtime.kube.objects import labels_of, name_of
from gpusteward_render.operands import marks
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import only
from tests.lifecycle.migrate.nvidia import rolled_out
from tests.lifecycle.migrate.operator import HOME, is_steady
from tests.support.cli import gpusteward

STACK = only("driver", "toolkit")
ROLLING = {
    "driver": {
        "upgradePolicy": {
            "autoUpgrade": True,
            "maxParallelUpgrades": 3,
            "maxUnavailable": 2,
            "podDeletion": {"force": True},
        }
    }
}


def migrate(cluster, *flags, code=0, **options):
    result = gpusteward("migrate", *flags, cluster=cluster, **options)
    assert result.exit_code == code, result.output
    return result.output


def their_state(cluster):
    def kept(obj):
        return obj.get("spec"), [reference["kind"] for reference in obj["metadata"].get("ownerReferences", ())]

    kinds = ((DAEMON_SET, HOME), (DEPLOYMENT, HOME), (VENDOR_CLUSTER_POLICY, None), (RUNTIME_CLASS, None))
    found = (obj for kind, namespace in kinds for obj in cluster.all(kind, namespace))
    return {(obj["kind"], name_of(obj)): kept(obj) for obj in found if marks.OPERAND not in labels_of(obj)}


def wait_until_in_charge(cluster):
    wait_for(lambda: rolled_out(cluster.get(CLUSTER_POLICY, "p")) == "Migrating", "our DaemonSets")
    wait_for(lambda: all(map(is_steady, cluster.all(DAEMON_SET))), "the DaemonSet controller")
