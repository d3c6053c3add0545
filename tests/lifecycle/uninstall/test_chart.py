from datetime import UTC, datetime

import pytest

from gpusteward.lifecycle.uninstall.leftovers import remove_leftovers
from gpusteward.lifecycle.uninstall.release import UninstallTarget
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.objects import name_of
from gpusteward.runtime.settings import Settings
from tests.support.charts import template

TRICKY = {"clusterPolicy": {"spec": {"daemonsets": {"annotations": {"a": "x\n---\nkind: B\n"}}}}}


@pytest.mark.parametrize(
    "values",
    [
        TRICKY,
        {"clusterPolicy": {"enabled": False}},
        {"gpuCluster": {"enabled": True}, "drivers": {"1": {}, "no": {}}, "controller": {"enabled": False}},
    ],
)
def test_the_hook_is_told_exactly_the_resources_and_the_controller_of_its_release(values):
    objects = template(values, release="other.name")
    (job,) = (obj for obj in objects if obj["kind"] == "Job" and name_of(obj).endswith("-pre-delete"))
    args = job["spec"]["template"]["spec"]["containers"][0]["args"]
    ours = {f"--resource={o['kind']}/{name_of(o)}" for o in objects if o["apiVersion"].startswith("gpusteward.dev/")}
    assert {arg for arg in args if arg.startswith("--resource=")} == ours
    (controller,) = (obj for obj in objects if obj["kind"] in ("Deployment", "CronJob"))
    assert f"--controller={name_of(controller)}" in args


def test_the_job_of_every_other_hook_is_a_leftover():
    jobs = [obj for obj in template() if obj["kind"] == "Job"]
    release = UninstallTarget("gpusteward", "gpusteward", frozenset(), False, Settings())
    decision = remove_leftovers(release, Snapshot.of_objects(jobs), datetime.now(UTC))
    assert {name_of(action.target) for action in decision.actions} == set(map(name_of, jobs)) - {
        "gpusteward-pre-delete"
    }
