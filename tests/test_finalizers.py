"""What must hold for every kind that has a finalizer: Git owns the spec, and other controllers own their finalizers."""

import pytest

from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.status import remove_finalizer
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import Ref
from gpusteward.runtime.kube.objects import dig
from gpusteward_render.api.base import FINALIZER
from gpusteward_render.api.registry import definitions
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.node_setup.builders import package
from tests.controllers.recovery.fleet import INTEL, ONCE, Fleet
from tests.controllers.workload_run.builders import job_spec, workload_run
from tests.support.objects import needs_dra, resource

# Kubernetes would write these as 4 and 8Gi.
AS_TYPED = {"resources": {"limits": {"cpu": "4000m", "memory": "8192Mi"}}}
SPECS = {
    "ClusterPolicy": ("operands", {"devicePlugin": AS_TYPED}),
    "GPUCluster": ("operands", {"draDriver": AS_TYPED}),
    "NVIDIADriver": ("operands", AS_TYPED),
    "GPURecoveryPlan": ("recovery", INTEL | {"verify": {"image": "example.invalid/burn:1", **AS_TYPED}}),
    "NodeSetup": ("nodesetup", {"packages": [package(**AS_TYPED)]}),
}


def stored(cluster, obj):
    return cluster.client.get(Ref.of(obj))


def finalizers(cluster, obj):
    return dig(stored(cluster, obj), "metadata", "finalizers", default=[])


def assert_spec_is_untouched(cluster, typed):
    found = stored(cluster, typed)
    assert (found["spec"], found["metadata"]["generation"]) == (typed["spec"], 1)
    ours = [entry for entry in found["metadata"]["managedFields"] if entry["manager"].startswith("gpusteward")]
    assert ours
    assert not any("f:spec" in entry["fieldsV1"] for entry in ours)


def test_the_only_users_kind_left_out_here_has_no_finalizer(cluster, steward):
    assert definitions().keys() - SPECS.keys() == {"WorkloadRun", "NodeHistory", "PlannedMaintenance"}
    run = workload_run(job=job_spec({"containers": [{"name": "main", "image": "example.invalid/a:1", **AS_TYPED}]}))
    cluster.create(run)
    steward.reconcile("workloads")
    assert finalizers(cluster, run) == []
    assert_spec_is_untouched(cluster, run)


def before_our_finalizer_patch(proxy, obj, write):
    """Slips one write in between our read and our patch. The list that it returns fills when that has happened."""
    slipped = []

    def intercept(request):
        if request.path == Ref.of(obj).path() and b'"finalizers"' in request.body and not slipped:
            slipped.append(write())

    proxy.intercept = intercept
    return slipped


@pytest.mark.parametrize("kind", SPECS)
def test_quantities_stay_as_typed_and_foreign_finalizers_survive_both_races(cluster, steward, proxy, kind):
    capability, spec = SPECS[kind]
    typed = resource(kind, "mine", spec)

    def set_finalizers(*names):
        return cluster.patch(typed, {"metadata": {"finalizers": names}})

    cluster.create(typed)
    slipped = before_our_finalizer_patch(proxy, typed, lambda: set_finalizers("example.com/early"))
    with steward.running(capability, proxy=proxy) as engine:
        wait_for(lambda: FINALIZER in finalizers(cluster, typed))
        assert engine.settle(60)
    assert slipped
    assert finalizers(cluster, typed) == ["example.com/early", FINALIZER]
    assert_spec_is_untouched(cluster, typed)

    # The API server lets nobody add a finalizer to an object that is being deleted. So the foreign one comes just
    # before the deletion, and what slips in is the removal of another, which shifts the list under us.
    set_finalizers("example.com/early", FINALIZER, "example.com/late")
    cluster.delete(typed)
    slipped = before_our_finalizer_patch(proxy, typed, lambda: set_finalizers(FINALIZER, "example.com/late"))
    with steward.running(capability, proxy=proxy):
        wait_for(lambda: FINALIZER not in finalizers(cluster, typed))
    assert slipped
    found = stored(cluster, typed)
    assert (found["metadata"]["finalizers"], found["spec"]) == (["example.com/late"], spec)
    assert found["status"]["observedGeneration"] == found["metadata"]["generation"]


@pytest.mark.parametrize("kind", SPECS)
def test_a_finalizer_added_after_our_read_survives_the_removal_of_ours(cluster, kind):
    read = cluster.create(resource(kind, "mine", SPECS[kind][1], finalizers=[FINALIZER]))
    cluster.patch(read, {"metadata": {"finalizers": [FINALIZER, "example.com/late"]}})
    with pytest.raises(ApiError) as refusal:
        Executor(cluster.client).perform(remove_finalizer(read))
    assert refusal.value.code == 409
    Executor(cluster.client).perform(remove_finalizer(stored(cluster, read)))
    assert finalizers(cluster, read) == ["example.com/late"]


@needs_dra
def test_applying_the_same_manifest_after_an_approved_reset_changes_nothing_and_resets_nothing(cluster, steward):
    fleet = Fleet(steward)
    typed = resource("GPURecoveryPlan", "plan", SPECS["GPURecoveryPlan"][1] | {"approvals": [ONCE]})
    cluster.create(node("a"), gpus.intel_slice("a"))
    fleet.gpus.inject("a", gpus.WEDGED)
    cluster.client.apply(typed, manager="flux", force=False)
    fleet.reach("succeeded")
    fleet.settle()
    jobs = {job["metadata"]["uid"] for job in fleet.jobs()}

    cluster.client.apply(typed, manager="flux", force=False)
    fleet.gpus.inject("a", gpus.WEDGED)
    fleet.reach("waiting-approval")
    fleet.settle()
    assert jobs >= {job["metadata"]["uid"] for job in fleet.jobs()}
    assert fleet.approvals() == {"once": "spent"}
    assert_spec_is_untouched(cluster, typed)
