"""Every command that decides or forecasts uses the installed release's settings, with typed options on top."""

import json
import re
from dataclasses import fields
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import gpusteward as package
from gpusteward.cli.controller_settings import controller_settings
from gpusteward.cli.options import settings_options
from gpusteward.fleet.holds import ISOLATED, MAINTENANCE, Hold
from gpusteward.lifecycle.release_settings import find_settings
from gpusteward.runtime.engine.view import Snapshot, Unreadable
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.errors import KubeError
from gpusteward.runtime.kube.kinds import NODE
from gpusteward.runtime.kube.objects import annotations_of, dig, labels_of
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.settings import Settings
from gpusteward_sandbox.fleet import gpu_node
from tests.controllers.driver_upgrade.site import controlled
from tests.support.charts import template
from tests.support.cli import gpusteward
from tests.support.objects import NS, pod, resource

TWO_AT_ONCE = {"maintenance": {"maxUnavailable": 2}, "operandNamespace": "operands"}
UNUSUAL = TWO_AT_ONCE | {
    "defaultAllocationMode": "dra",
    "labeling": {"discoveryGraceSeconds": 7},
    "runtimeRequiredTaint": "example.com/new",
    "nodeAdmission": {"require": ["gpuCount", "validator"]},
    "rbac": {"scope": "namespaced", "namespaces": ["team-a"]},
    "metrics": {"capacity": True},
}
NODES = [gpu_node(f"n{number}", {"rack": "a"}) for number in range(8)]
PACKAGE = {"name": "a", "image": "example.invalid/a", "version": "1", "command": ["do"], "drain": True}
SETUP = resource("NodeSetup", "base", {"maxUnavailable": 8, "packages": [PACKAGE]})
UNKNOWN = "settings of the release are unknown"


def controller_objects(values, kinds=("Deployment", "CronJob", "ClusterRoleBinding"), namespace=NS):
    return [
        obj
        for obj in template(values, namespace=namespace)
        if obj["kind"] in kinds and labels_of(obj)["app.kubernetes.io/component"] == "controller"
    ]


def file_of(path, *objects):
    path.write_text(json.dumps(objects))
    return path


def wave_sizes(result):
    assert result.exit_code == 0, result.output
    (rollout,) = json.loads(result.stdout)["rollouts"]
    return [len(wave["nodes"]) for wave in rollout["waves"]]


def forbidding(objects, *kinds):
    readable = Snapshot.of_objects(objects)

    def load(source):
        if source.kind.name in kinds:
            raise Unreadable(source, KubeError("forbidden"))
        return source.kind, readable.all(source)

    return Snapshot(load)


@pytest.fixture
def installed(cluster):
    """A release that allows two nodes out at once. Its controller is stopped, so only the test acts."""
    cluster.create_namespace("operands")
    (deployment,) = controller_objects(TWO_AT_ONCE, ("Deployment",))
    cluster.create(merged(deployment, {"spec": {"replicas": 0}}), *NODES)
    return cluster


def test_every_forecast_keeps_to_the_limit_of_the_release_in_the_cluster(installed, tmp_path):
    setup = file_of(tmp_path / "setup.json", SETUP)
    harmless = file_of(tmp_path / "none.json", resource("GPURecoveryPlan", "p", {"vendor": "nvidia"}))
    assert wave_sizes(gpusteward("diff", harmless, setup, "--cluster", "-o", "json", cluster=installed)) == [2] * 4
    start = ("maintenance", "start", "m", "-l", "rack=a", "--reboot", "--max-unavailable=8")
    assert "8 nodes in 4 waves" in gpusteward(*start, stdin="n\n", cluster=installed).stdout
    installed.create(SETUP)
    for command in (["plan"], ["rollout", "plan"]):
        result = gpusteward(*command, "-o", "json", cluster=installed)
        assert (wave_sizes(result), UNKNOWN in result.stderr) == ([2] * 4, False)


@pytest.mark.parametrize("command", ["plan", "rollout plan"])
@pytest.mark.parametrize(
    ("kinds", "namespace", "flags", "sizes", "warns"),
    [
        (["Deployment"], NS, [], [2] * 4, False),
        (["Deployment"], "elsewhere", [], [2] * 4, False),
        (["Deployment"], NS, ["--max-unavailable=4"], [4] * 2, False),
        (["ClusterRoleBinding"], NS, [], [2] * 4, True),
        ([], NS, [], [8], True),
    ],
)
def test_a_forecast_from_a_dump_uses_its_release_or_warns(command, kinds, namespace, flags, sizes, warns):
    ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    dump = [*(merged(node, ready) for node in NODES), SETUP, *controller_objects(TWO_AT_ONCE, kinds, namespace)]
    result = gpusteward(*command.split(), "-f", "-", "-o", "json", *flags, stdin=json.dumps(dump))
    assert (wave_sizes(result), UNKNOWN in result.stderr) == (sizes, warns)


def test_reconcile_on_a_laptop_keeps_to_the_limit_of_the_release(installed):
    installed.create(
        resource("PlannedMaintenance", "m", {"nodeSelector": {"rack": "a"}, "maxUnavailable": 8, "hold": True})
    )
    result = gpusteward("reconcile", "maintenance", cluster=installed)
    assert result.exit_code == 0, result.output
    assert sum(bool(dig(node, "spec", "unschedulable")) for node in installed.all(NODE)) == 2


def test_approve_knows_that_a_repair_spares_the_operand_namespace(installed):
    installed.create(controlled(pod("operand", "n0", "operands")), controlled(pod("web", "n0")))
    installed.create(resource("GPURecoveryPlan", "p", {"vendor": "nvidia", "reboot": {"enable": True}}))
    assert gpusteward("recovery", "report", "n0", "--reason=x", "--remedy=reboot", cluster=installed).exit_code == 0
    assert gpusteward("reconcile", "recovery", cluster=installed).exit_code == 0
    (event,) = json.loads(gpusteward("recovery", "list", "-o", "json", cluster=installed).stdout)
    shown = gpusteward("recovery", "approve", event["id"], stdin="n\n", cluster=installed).stdout
    assert "default/web" in shown and "operands/operand" not in shown


def test_nothing_is_written_for_a_user_who_cannot_learn_the_settings(installed):
    rights = ("--verb=get,list,watch,patch", "--resource=nodes,configmaps,namespaces")
    installed.run("kubectl", "create", "clusterrole", "nodes", *rights)
    installed.run(
        "kubectl", "create", "clusterrolebinding", "n", "--clusterrole=nodes", f"--serviceaccount={NS}:default"
    )
    kubeconfig = installed.plane.write_kubeconfig("limited", {"token": installed.token_of("default", NS)})
    before = [annotations_of(node) for node in installed.all(NODE)]
    for command in (["reconcile"], ["recovery", "release", "n0"]):
        result = gpusteward(*command, "--kubeconfig", kubeconfig)
        assert (result.exit_code, "the release's settings are unknown" in result.stderr) == (1, True), result.output
    assert [annotations_of(node) for node in installed.all(NODE)] == before


def test_taking_over_a_node_under_a_percentage_needs_no_right_to_count_the_gpu_nodes(cluster):
    (deployment,) = controller_objects({"maintenance": {"maxUnavailable": "25%"}}, ("Deployment",))
    hold = Hold(format=2, holder="GPURecoveryPlan/p", cordoned=True, isolated="its reset failed")
    marks = {"labels": {MAINTENANCE: "isolated"}, "annotations": {MAINTENANCE: hold.stored(), ISOLATED: hold.isolated}}
    isolated = merged(NODES[0], {"metadata": marks, "spec": {"unschedulable": True}})
    cluster.create(merged(deployment, {"spec": {"replicas": 0}}), isolated)
    rights = ("--verb=get,list,patch,create", "--resource=nodes,configmaps,events,pods,jobs,deployments,cronjobs")
    cluster.run("kubectl", "create", "clusterrole", "on-call", *rights)
    account = f"--serviceaccount={NS}:default"
    cluster.run("kubectl", "create", "clusterrolebinding", "on-call", "--clusterrole=on-call", account)
    kubeconfig = cluster.plane.write_kubeconfig("on-call", {"token": cluster.token_of("default", NS)})

    result = gpusteward("recovery", "release", "n0", "--kubeconfig", kubeconfig)

    assert result.exit_code == 0, result.output
    (node,) = cluster.all(NODE)
    assert (MAINTENANCE in annotations_of(node), dig(node, "spec", "unschedulable")) == (False, True)


@pytest.mark.parametrize(
    "values", [{}, UNUSUAL, UNUSUAL | {"controller": {"enabled": False}}], ids=["default", "unusual", "CronJob"]
)
def test_a_pod_of_the_chart_reads_nothing_and_has_the_settings_that_commands_find(values):
    (workload,) = controller_objects(values, ("Deployment", "CronJob"))
    template_of_pod = dig(workload, "spec", "jobTemplate", default=workload)["spec"]["template"]
    in_the_pod = []

    @click.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
    @settings_options
    def command(target):
        in_the_pod.append(controller_settings(target, pytest.fail))

    environment = {"POD_NAME": "gpusteward-0", "KUBECONFIG": "/nonexistent"}
    CliRunner().invoke(
        command, template_of_pod["spec"]["containers"][0]["args"], env=environment, catch_exceptions=False
    )
    found = find_settings(Snapshot.of_objects([workload]), NS, {})
    assert (in_the_pod, found.warning) == ([found.assumed], "")


def test_the_unusual_values_change_every_setting():
    """So the test above notices a new setting that the chart, the options or `from_args` lacks."""
    found = find_settings(Snapshot.of_objects(controller_objects(UNUSUAL, namespace="home")), "home", {}).assumed
    assert [one.name for one in fields(Settings) if getattr(found, one.name) == one.default] == []


def test_an_option_that_is_typed_with_its_default_value_still_overrides_the_release():
    view = Snapshot.of_objects(controller_objects(UNUSUAL))
    settings = find_settings(view, NS, {"discovery_grace_seconds": 300}).assumed
    assert (settings.discovery_grace_seconds, settings.max_unavailable) == (300, "2")


def test_a_release_in_another_namespace_counts_only_if_no_namespace_was_typed():
    view = Snapshot.of_objects(controller_objects(UNUSUAL, namespace="home"))
    assert find_settings(view, NS, {}).assumed.namespace == "home"
    assert find_settings(view, NS, {"namespace": NS}).assumed == Settings()


def test_the_binding_gives_the_limits_to_a_caller_who_may_not_read_the_deployment():
    found = find_settings(forbidding(controller_objects(UNUSUAL), "Deployment"), NS, {})
    settings = found.for_writing()
    assert (settings.max_unavailable, settings.operand_namespace) == ("2", "operands")
    assert settings.runtime_required_taint == "example.com/new"
    assert "node admission" in found.warning and "max unavailable" not in found.warning


def test_settings_that_cannot_be_read_are_unknown_until_they_are_typed():
    view = forbidding([], "Deployment", "ClusterRoleBinding")
    with pytest.raises(Problem, match="cannot read deployments"):
        find_settings(view, NS, {}).for_writing()
    typed = {"operand_namespace": "a", "runtime_required_taint": "b", "max_unavailable": "1"}
    assert find_settings(view, NS, typed).for_writing().max_unavailable == "1"


@pytest.mark.parametrize("forbidden", ["Deployment", "ClusterRoleBinding"])
def test_a_cluster_that_is_known_to_have_no_release_has_the_defaults(forbidden):
    found = find_settings(forbidding([], forbidden), NS, {})
    assert (found.for_writing(), found.warning) == (Settings(), "")


def test_no_command_or_report_makes_settings_of_its_own():
    root = Path(package.__file__).parent
    sources = (path for folder in ("cli", "reports") for path in (root / folder).rglob("*.py"))
    makers = {str(path.relative_to(root)) for path in sources if re.search(r"\bSettings\(", path.read_text("utf-8"))}
    # For a pod of the chart, and for files that are rendered with no cluster.
    assert makers == {"cli/options.py", "reports/review/rendering.py"}
