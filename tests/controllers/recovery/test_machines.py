"""The remedies after a reset, on a real control plane and under the chart's own rights."""

import pytest

from gpusteward.runtime.kube.kinds import POD, Kind
from gpusteward.runtime.kube.objects import annotations_of, dig, name_of, uid_of
from gpusteward_render.node_jobs import REMOTE
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.machines import STAY_DOWN, Machines
from tests.controllers.recovery.fleet import NVIDIA, Fleet, plan_of
from tests.controllers.recovery.stage import standing
from tests.disruption.machine.objects import EVERY_REPAIR_STEP
from tests.support.charts import template
from tests.support.objects import NS, open_crd
from tests.support.steward import Steward

BY_CONDITION = NVIDIA | {"nodeConditions": [{"type": "SysLogsXIDError"}]}
GROUP = "remediator.example.com"
MADE = Kind(f"{GROUP}/v1", "Remediation")
NAMED = {"apiVersion": MADE.api_version, "kind": "RemediationTemplate", "namespace": "default", "name": "gpus"}
BY_TEMPLATE = BY_CONDITION | {"replace": {"remediationTemplate": NAMED}, "approvals": standing("replace")}


@pytest.mark.parametrize("behaviour", [STAY_DOWN, pytest.param(gpus.HANG, marks=pytest.mark.slow)])
def test_a_reboot_that_does_not_end_is_followed_by_a_power_cycle_from_another_node(fleet, behaviour):
    machines = Machines(fleet.cluster, fleet.gpus)
    fleet.cluster.create(
        node("a"), node("b"), plan_of(BY_CONDITION, approvals=standing(None, "power-cycle"), **EVERY_REPAIR_STEP)
    )
    machines.let("a", "reboot", behaviour)
    fleet.gpus.report_xid("a", 79, "RESTART_BM")
    fleet.until(lambda: machines.done)
    fleet.skip(301)
    fleet.reach("succeeded")
    fleet.until(fleet.is_untouched)
    (caller,) = (pod for pod in fleet.cluster.all(POD, NS) if REMOTE in annotations_of(pod))
    assert (machines.done, caller["spec"]["nodeName"]) == ([("a", "reboot"), ("a", "power-cycle")], "b")


@pytest.fixture
def remediated(cluster):
    cluster.create_crds([open_crd(kind, GROUP) for kind in (MADE.name, NAMED["kind"])])
    spec = {"template": {"spec": {"strategy": "delete"}}}
    cluster.create(
        {
            "apiVersion": MADE.api_version,
            "kind": NAMED["kind"],
            "metadata": {"name": "gpus", "namespace": "default"},
            "spec": spec,
        }
    )
    fleet = Fleet(Steward(cluster, {"rbac": {"scope": "cluster"}, "recoveryPlans": {"plan": BY_TEMPLATE}}))
    cluster.create(node("a"), plan_of(BY_TEMPLATE))
    fleet.gpus.report_xid("a", 79, "REPLACE_VM")
    fleet.reach("in-progress", saying="replacement is ordered")
    return fleet


def set_conditions(fleet, **statuses):
    (made,) = fleet.cluster.all(MADE)
    conditions = [{"type": kind, "status": status, "reason": "Because"} for kind, status in statuses.items()]
    fleet.cluster.patch(made, {"status": {"conditions": conditions}})


def test_a_remediation_is_made_from_the_template_and_stays_until_its_remediator_is_done(remediated):
    (made,) = remediated.cluster.all(MADE)
    assert (name_of(made), made["spec"]) == ("a", {"strategy": "delete"})
    assert made["metadata"]["ownerReferences"][0]["uid"] == uid_of(remediated.plan())

    set_conditions(remediated, PermanentNodeDeletionExpected="True")
    Machines(remediated.cluster, remediated.gpus).replace("a")
    remediated.settle()
    assert (len(remediated.cluster.all(MADE)), remediated.events(), remediated.is_untouched()) == (1, [], True)
    set_conditions(remediated, PermanentNodeDeletionExpected="True", Succeeded="True")
    remediated.until(lambda: not remediated.cluster.all(MADE))


def test_a_remediation_that_fails_is_withdrawn_and_not_recreated(remediated):
    set_conditions(remediated, Succeeded="False")
    event = remediated.reach("failed", saying="Remediation/a has failed: Because")
    remediated.skip(86400)
    remediated.settle()
    assert (event["jobName"], remediated.cluster.all(MADE), bool(remediated.isolation())) == ("Remediation/a", [], True)


def test_the_rights_for_a_remediator_are_granted_only_when_it_is_named():
    def rights(values):
        rules = (rule for obj in template(values) for rule in dig(obj, "rules", default=()))
        return {(*rule["resources"], *rule["verbs"]) for rule in rules if GROUP in rule["apiGroups"]}

    expected = {("remediationtemplates", "list"), ("remediations", "list", "watch", "create", "delete")}
    assert rights({"recoveryPlans": {"plan": NVIDIA | EVERY_REPAIR_STEP}}) == set()
    assert (
        rights({"recoveryPlans": {"plan": BY_TEMPLATE}})
        == rights({"rbac": {"remediationTemplates": [NAMED]}})
        == expected
    )
