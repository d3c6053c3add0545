"""`helm rollback` of the main chart, with the pre-upgrade hook running as the chart's Job."""

import json

import pytest

from gpusteward.runtime.kube.kinds import CRD, CRON_JOB, DAEMON_SET, JOB, POD, SECRET
from gpusteward.runtime.kube.objects import labels_of
from gpusteward_render.charts import crds_chart, main_chart
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.podstatus import Fate
from tests.controllers.operands.builders import only
from tests.lifecycle.crds.test_handover import reason_of_the_hook
from tests.lifecycle.crds.versions import NEWER, crds_chart_at
from tests.support.cli import gpusteward
from tests.support.objects import NS


def only_this_hook_runs(pod):
    is_other = labels_of(pod).get("app.kubernetes.io/component") in ("post-upgrade", "controller")
    return Fate(exit_code=0) if is_other else None


@pytest.mark.slow
def test_a_revision_that_the_hook_refused_is_refused_again_and_a_good_one_passes(bare, tmp_path):
    def run(*args, check=True):
        return bare.run("helm4", *args, "-n", NS, "--timeout=120s", check=check)

    def upgrade(*flags, check=True):
        values = {
            "controller": {"enabled": False},
            "crds": {"enabled": False},
            "clusterPolicy": {"spec": only("driver")},
        }
        (file := tmp_path / "values.json").write_text(json.dumps(values))
        return run("upgrade", "--install", "gpusteward", main_chart(), "-f", file, *flags, check=check)

    def workloads():
        return [(obj["metadata"]["uid"], obj["spec"]) for kind in (CRON_JOB, DAEMON_SET) for obj in bare.all(kind)]

    bare.create(gpu_node("gpu"))
    bare.create_namespace(NS)
    bare.kubelet.scripts.append(only_this_hook_runs)
    run("install", "crds", crds_chart(), "--wait")
    upgrade("--no-hooks")
    assert gpusteward("reconcile", "labeling", "operands", cluster=bare).exit_code == 0
    assert upgrade("--set=operandNamespace=default", check=False).returncode
    upgrade("--no-hooks", "--set=networkPolicy.enabled=true")
    before = workloads()

    assert run("rollback", "gpusteward", check=False).returncode

    reason = reason_of_the_hook(bare)
    assert f"the operands run in namespace {NS}" in reason
    assert workloads() == before
    repair = reason.rpartition("until you run: ")[2]
    assert repair in gpusteward("release", "check", "gpusteward", cluster=bare).stderr
    bare.run(*repair.split())
    assert gpusteward("release", "check", "gpusteward", cluster=bare).exit_code == 0

    # Meanwhile the CRDs were upgraded, and their release has failed.
    run("upgrade", "crds", crds_chart_at(NEWER, tmp_path))
    bare.patch(bare.get(SECRET, "sh.helm.release.v1.crds.v2", NS), {"metadata": {"labels": {"status": "failed"}}})
    crds = bare.all(CRD)
    run("rollback", "gpusteward", "1")
    job = bare.get(JOB, "gpusteward-pre-upgrade", NS)
    (pod,) = bare.all(POD, NS, f"batch.kubernetes.io/controller-uid={job['metadata']['uid']}")
    assert "A rollback changes no CRD" in bare.kubelet.log_of(pod)
    assert (workloads(), bare.all(CRD)) == (before, crds)
