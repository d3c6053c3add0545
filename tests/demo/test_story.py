import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.kinds import CLUSTER_ROLE, CRD, JOB, NODE, RESOURCE_SLICE, ROLE, SERVICE_ACCOUNT
from gpusteward.runtime.kube.objects import annotations_of, dig, labels_of, name_of
from gpusteward_sandbox.demo.story import BROKEN_NODE, Story
from gpusteward_sandbox.gpus import slice_name
from gpusteward_sandbox.waiting import wait_for
from tests.demo import manual
from tests.support.cli import gpusteward
from tests.support.objects import NS, needs_dra

pytestmark = needs_dra


@pytest.mark.slow
def test_install_handover_upgrade_and_a_reboot_after_a_reset_that_does_not_help(bare, capsys):
    """The command tells the same story with Helm 4, in the test of `--keep`."""
    Story(bare, "helm3").tell(nodes=5)

    output = capsys.readouterr().out
    assert "$ helm version --short\n  v3." in output
    assert not re.search(r"\$ .*--(take-ownership|force-conflicts)", output)
    assert {annotations_of(crd)["meta.helm.sh/release-name"] for crd in bare.all(CRD)} == {"gpusteward-crds"}
    modes = {name_of(node): labels_of(node).get(keys.MODE) for node in bare.all(NODE)}
    assert modes == {
        "cpu-01": None,
        "intel-01": None,
        "h100-01": "device-plugin",
        "l4-01": "device-plugin",
        "gb200-01": "dra",
    }
    repairs = [job for job in bare.all(JOB, NS) if dig(job, "spec", "template", "spec", "nodeName") == BROKEN_NODE]
    assert sorted(labels_of(job)["gpusteward.dev/recovery-type"] for job in repairs) == ["reboot", "sbr"]
    history = output.partition(f"$ gpusteward history {BROKEN_NODE}")[2]
    assert re.search(r"gpu-wedged .* repaired", history) and re.search(r"sbr .* failed", history)
    assert re.search(r"reboot .* succeeded", history)
    assert not any(
        device.get("taints") for device in bare.get(RESOURCE_SLICE, slice_name(BROKEN_NODE))["spec"]["devices"]
    )
    assert not dig(bare.get(NODE, BROKEN_NODE), "spec", "unschedulable")

    assert re.search(r"fault xid-119: repaired", output.partition("$ gpusteward status h100-01")[2])

    ours = [request for request in bare.requests() if request["user"]["username"].startswith("system:serviceaccount:")]
    accounts = {request["user"]["username"].rpartition(":")[2] for request in ours}
    assert accounts == {"gpusteward", "gpusteward-agent", "gpusteward-pre-upgrade", "gpusteward-post-upgrade"}
    assert [request["requestURI"] for request in ours if request["responseStatus"]["code"] == 403] == []
    leftovers = [obj for kind in (SERVICE_ACCOUNT, ROLE, CLUSTER_ROLE) for obj in bare.all(kind)]
    assert [name_of(obj) for obj in leftovers if "helm.sh/hook" in annotations_of(obj)] == []


def test_without_its_extra_the_demo_says_how_to_add_it_from_a_path(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    result = gpusteward("demo")
    assert (result.exit_code, "'.[sandbox]'" in result.stderr) == (2, True)


def processes_using(folder):
    def mentions(process):
        try:
            return str(folder).encode() in (process / "cmdline").read_bytes() + (process / "environ").read_bytes()
        except OSError:
            return False

    return [process.name for process in Path("/proc").glob("[0-9]*") if mentions(process)]


@pytest.mark.slow
def test_a_sandbox_whose_owner_is_killed_leaves_no_process(tmp_path):
    script = "import os; from gpusteward_sandbox.sandbox import *\nwith start_sandbox(): os.kill(os.getpid(), 9)"
    result = subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)})

    assert result.returncode == -signal.SIGKILL
    wait_for(lambda: not processes_using(tmp_path), "every process of the sandbox to end")


@pytest.mark.slow
def test_keep_leaves_a_cluster_on_which_the_manual_is_true_until_it_is_told_to_stop(tmp_path):
    command = [sys.executable, "-m", "gpusteward", "demo", "--keep", "--nodes=10"]
    output = subprocess.run(
        command, env=os.environ | {"TMPDIR": str(tmp_path)}, capture_output=True, text=True, check=True
    ).stdout
    try:
        exported = dict(re.findall(r"export (\w+)=(\S+)", output.replace("$PATH", os.environ["PATH"])))
        environment = os.environ | exported | {"HOME": str(tmp_path)}
        manual.follow(manual.blocks_of_task_pages(), environment, tmp_path)
        manual.follow(manual.blocks_of_the_tutorial(), environment, tmp_path)
    finally:
        os.kill(int(re.search(r"`kill (\d+)`", output)[1]), signal.SIGTERM)

    wait_for(lambda: not processes_using(tmp_path), "every process of the demo to end")
    assert list(tmp_path.glob("gpusteward-sandbox-*")) == []
