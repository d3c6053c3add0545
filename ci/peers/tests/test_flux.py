import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from gpusteward.lifecycle.helm.flux import maker_of
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, CRD, DEPLOYMENT, NVIDIA_DRIVER, POD, RECOVERY_PLAN, SECRET
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, is_deleting, labels_of, name_of, uid_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render import __version__
from gpusteward_sandbox import released
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.podstatus import Fate
from journey.installers import charts_of
from peers.flux import CRDS, HOME, MAIN, Flux, example, under_flux

NS = "gpusteward"
NODES = ("busy", "idle")
CHECKS = ("gpusteward status --check", "gpusteward doctor", f"gpusteward release check {MAIN} -n {NS}")
PLAN: Obj = {"vendor": "nvidia", "nodeConditions": [{"type": "SysLogsXIDError"}]}
STANDING: Obj = {"approvals": [{"id": "resets", "selector": {"recoveryType": "gpu-reset"}, "persistent": True}]}
POOLS: Obj = {
    "clusterPolicy": {"spec": {"driver": {"useNvidiaDriverCRD": True}}},
    "drivers": {"default": {"default": True, "version": "580.1"}, "gold": {"nodeSelector": {"pool": "gold"}}},
}
# In place of the examples' retries: undo one failed attempt, and give up.
REMEDIATE: Obj = {"strategy": None, "remediation": {"remediateLastFailure": True}}


@pytest.fixture
def flux() -> Iterator[Flux]:
    with under_flux() as started:
        for name in NODES:
            node = gpu_node(name, {"pool": "gold"})
            node["status"]["capacity"]["nvidia.com/gpu"] = "8"
            started.cluster.create(node)
        yield started


def main(values: Obj | None = None, **spec: object) -> Obj:
    return example(MAIN, {"values": values or {}} | spec)


def change(number: int) -> Obj:
    """Values that make Flux upgrade, and restart no pod."""
    return {"hooks": {"deadlineSeconds": 240 + number}}


def drivers(flux: Flux) -> dict[str, Obj]:
    pods = flux.cluster.all(POD, NS, "gpusteward.dev/operand=driver")
    return {dig(pod, "spec", "nodeName"): pod for pod in pods if condition_of(pod, "Ready") and not is_deleting(pod)}


def await_stack(flux: Flux) -> None:
    def is_rolled_out() -> bool:
        states = [dig(condition_of(policy, "RolledOut"), "status") for policy in flux.cluster.all(CLUSTER_POLICY)]
        return states == ["True"] and set(drivers(flux)) == set(NODES)

    flux.wait_for(is_rolled_out, "the stack on every node")


def start_job(flux: Flux) -> None:
    await_stack(flux)
    container = {"name": "main", "image": "example.invalid/train:1", "resources": {"limits": {"nvidia.com/gpu": 1}}}
    spec = {"nodeName": "busy", "containers": [container]}
    flux.cluster.create(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "job", "namespace": "default"}, "spec": spec}
    )
    flux.wait_for(lambda: dig(flux.cluster.get(POD, "job", "default"), "status", "phase") == "Running", "the job")


def lasting_pods(flux: Flux) -> dict[str, str]:
    pods = flux.cluster.all(POD, NS, "gpusteward.dev/operand") + flux.cluster.all(POD, "default")
    return {name_of(pod): uid_of(pod) for pod in pods if not is_deleting(pod)}


@contextmanager
def hook_with(flux: Flux, hook: str, fate: Fate | None) -> Iterator[None]:
    """With no fate the hook runs, as it always does in a rollback."""

    def script(pod: Obj) -> Fate | None:
        is_hook = labels_of(pod).get("app.kubernetes.io/component") == hook
        return fate if is_hook and "pending-rollback" not in statuses(flux) else None

    flux.cluster.kubelet.scripts.append(script)
    yield
    flux.cluster.kubelet.scripts.remove(script)
    flux.cluster.kubelet.revisit()


@contextmanager
def failed(flux: Flux, release: Obj, hook: str = "pre-upgrade") -> Iterator[None]:
    """Commits a HelmRelease, and waits for a hook to fail it. Flux may retry at once, so the hook keeps failing."""
    with hook_with(flux, hook, Fate(exit_code=1, message="the hook is told to fail")):
        flux.commit(release)
        assert flux.outcome()["status"] == "False"
        assert hook in dig(condition_of(flux.release(), "Released"), "message")
        yield


def statuses(flux: Flux, namespace: str = NS) -> list[str]:
    """The statuses of Helm's records of the main chart, oldest first."""
    records = map(labels_of, flux.cluster.all(SECRET, namespace, f"owner=helm,name={MAIN}"))
    return [labels["status"] for labels in sorted(records, key=lambda labels: int(labels["version"]))]


def assert_healthy(flux: Flux) -> None:
    await_stack(flux)
    for check in CHECKS:
        flux.run(check)


def advice(flux: Flux, state: str) -> str:
    """The repair command. Each check must fail, name the state, print that command, and advise nothing against Flux."""
    report = flux.cluster.gpusteward("release", "check", MAIN, "-n", NS, "-o", "json")
    command = str(json.loads(report.stdout)["repair"])
    assert "flux " in command, report.stdout
    for check in CHECKS:
        result = flux.shell(check)
        words, shown = " ".join(result.stdout.split()), f"{check}:\n{result.stdout}"
        assert (result.returncode, state in words.lower(), command in words) == (1, True, True), shown
        assert not re.search("helm (rollback|upgrade)|gpusteward install", words), shown
    return command


def test_the_examples_upgrade_the_last_release_and_roll_back_under_a_job(flux: Flux) -> None:
    def await_controller(version: str) -> None:
        def versions() -> list[str]:
            pods = flux.cluster.all(POD, NS, "app.kubernetes.io/component=controller")
            return [pod["spec"]["containers"][0]["image"].rpartition(":")[2] for pod in pods]

        flux.wait_for(lambda: versions() == [version], f"the controller of {version} alone")
        await_stack(flux)

    last = released.released_tree()
    flux.publish(last)
    flux.roll_out(example(CRDS, tree=last), example(MAIN, tree=last))
    start_job(flux)
    before = lasting_pods(flux)

    flux.roll_out(example(CRDS), example(MAIN))
    await_controller(__version__)
    assert_healthy(flux)
    assert lasting_pods(flux) == before

    flux.roll_out(example(MAIN, tree=last))
    await_controller(released.VERSION)
    assert lasting_pods(flux) == before


@pytest.mark.parametrize("first", ["flux", "gpusteward install"])
def test_no_failed_hook_crashes_the_controller(flux: Flux, first: str) -> None:
    if first != "flux":
        flux.run(first)
    flux.roll_out(example(CRDS))

    for number, hook in enumerate(("pre-upgrade", "post-upgrade")):
        with failed(flux, main(change(number)), hook):
            flux.assert_alive()
        flux.run(f"flux reconcile helmrelease {MAIN} -n {HOME} --force")
    await_stack(flux)

    with hook_with(flux, "pre-delete", Fate(exit_code=1)):
        flux.cluster.delete(flux.release())
        flux.wait_for(lambda: dig(condition_of(flux.release(), "Ready"), "reason") == "UninstallFailed", "the failure")
    assert set(drivers(flux)) == set(NODES)


@pytest.mark.parametrize("way_back", ["helm", "gpusteward install"])
def test_an_approval_goes_when_it_is_removed_after_a_move_to_flux_and_back(flux: Flux, way_back: str) -> None:
    def plan(approvals: Obj) -> Obj:
        return {"crds": {"enabled": False}, "recoveryPlans": {"plan": PLAN | approvals}}

    def install(way: str, values: Obj) -> None:
        (flux.cluster.plane.folder / "values.json").write_text(json.dumps(values))
        if way == "helm":
            crds, chart = charts_of(__version__)
            flux.run(f"helm upgrade --install -n {NS} {CRDS} {crds}")
            flux.run(f"helm upgrade --install -n {NS} {MAIN} {chart} -f values.json")
        else:
            # With the HelmRelease's crds.enabled=false it would leave the CRDs release alone.
            flags = f"--set crds.enabled=true --reset-values --from-release {MAIN} --from-release {CRDS}"
            flux.run(f"gpusteward install -f values.json {flags}")

    def approvals() -> list[str]:
        (live,) = flux.cluster.all(RECOVERY_PLAN)
        return [approval["id"] for approval in live["spec"].get("approvals", ())]

    install("helm", plan(STANDING))
    flux.roll_out(example(CRDS), main(plan(STANDING)))
    assert approvals() == ["resets"]
    flux.roll_out(main(plan({})))
    assert approvals() == []

    flux.roll_out(main(plan(STANDING)))
    for name in (MAIN, CRDS):
        flux.run(f"flux suspend helmrelease {name} -n {HOME} && kubectl delete helmrelease {name} -n {HOME}")
    assert approvals() == ["resets"]
    install(way_back, plan({}))
    assert approvals() == []
    ours = [obj for kind in (CRD, CLUSTER_POLICY, RECOVERY_PLAN, DEPLOYMENT) for obj in flux.cluster.all(kind)]
    assert [name_of(obj) for obj in ours if maker_of(obj)] == []
    assert_healthy(flux)


@pytest.mark.parametrize(
    ("values", "mistake"),
    [({}, {"clusterPolicy": {"enabled": False}}), (POOLS, {"drivers": {"gold": None}})],
    ids=["the policy", "a pool"],
)
def test_a_removal_under_a_job_is_reverted_with_no_driver_restart(flux: Flux, values: Obj, mistake: Obj) -> None:
    def resources() -> dict[str, bool]:
        return {name_of(r): is_deleting(r) for kind in (CLUSTER_POLICY, NVIDIA_DRIVER) for r in flux.cluster.all(kind)}

    def image_of(pod: Obj) -> str:
        return str(pod["spec"]["containers"][0]["image"])

    flux.roll_out(example(CRDS), main(values))
    start_job(flux)
    declared, driver = resources(), drivers(flux)["busy"]

    flux.commit(main(merged(values, mistake)))
    flux.outcome()
    assert resources() != declared
    flux.roll_out(main(values))
    assert resources() == declared

    flux.cluster.run("kubectl", "delete", "pod", "job", "-n", "default")
    assert_healthy(flux)
    assert resources() == declared
    assert uid_of(drivers(flux)["busy"]) == uid_of(driver)
    assert set(map(image_of, drivers(flux).values())) == {image_of(driver)}


def test_the_checks_show_a_failed_stalled_or_suspended_helmrelease_and_their_commands_repair_it(flux: Flux) -> None:
    flux.roll_out(example(CRDS), main())
    assert_healthy(flux)

    with failed(flux, main(change(1))):
        repair = advice(flux, "failed")
    flux.run(repair)
    assert_healthy(flux)

    # After the rollback Helm's own record looks healthy.
    with failed(flux, main(change(2), upgrade=REMEDIATE), "post-upgrade"):
        assert statuses(flux)[-1] == "deployed"
        repair = advice(flux, "stalled")
    flux.run(repair)
    assert_healthy(flux)

    flux.run(f"flux suspend helmrelease {MAIN} -n {HOME}")
    flux.run(advice(flux, "suspended"))
    assert_healthy(flux)


def test_the_checks_find_records_in_another_namespace_and_a_failure_that_leaves_no_record(flux: Flux) -> None:
    flux.roll_out(example(CRDS), main(storageNamespace=None))
    assert_healthy(flux)

    flux.commit(main({"misspelt": True}, storageNamespace=None))
    assert (flux.outcome()["status"], statuses(flux, HOME)) == ("False", ["deployed"])
    advice(flux, "failed")
    assert "misspelt" in flux.shell(CHECKS[-1]).stdout

    with failed(flux, main(change(1), storageNamespace=None)):
        repair = advice(flux, "failed")
    flux.run(repair)
    assert_healthy(flux)


@pytest.mark.parametrize(
    ("pre_delete", "left"), [(None, []), (Fate(exit_code=1), ["uninstalling"])], ids=["done", "stuck"]
)
def test_the_printed_repair_installs_again_after_an_uninstall_as_remediation(
    flux: Flux, pre_delete: Fate | None, left: list[str]
) -> None:
    flux.roll_out(example(CRDS))
    with hook_with(flux, "pre-delete", pre_delete), failed(flux, main(install=REMEDIATE), "post-upgrade"):
        assert statuses(flux) == left
        repair = advice(flux, "failed")
    flux.run(repair)
    assert_healthy(flux)


def test_an_upgrade_in_progress_is_not_as_old_as_the_revision_before_it(flux: Flux) -> None:
    flux.roll_out(example(CRDS), main())
    (record,) = flux.cluster.all(SECRET, NS, f"owner=helm,name={MAIN}")
    flux.cluster.patch(record, {"metadata": {"labels": {"modifiedAt": str(int(time.time()) - 86400)}}})

    with hook_with(flux, "pre-upgrade", Fate()):
        flux.commit(main(change(1)))
        flux.wait_for(lambda: "pending-upgrade" in statuses(flux), "the upgrade to begin")
        reports = [flux.shell(check).stdout for check in CHECKS]
    assert "pending-upgrade" in reports[-1]
    assert [report for report in reports if re.search(r"24 h|rollback", report)] == []
    assert flux.outcome()["status"] == "True"
