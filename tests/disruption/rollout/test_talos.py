"""A reboot on Talos, which has no program that a pod could call. The machines are simulated."""

import pytest

from gpusteward.fleet.operating_systems import OS_ID, OS_VERSION
from gpusteward.runtime.kube.objects import labels_of
from gpusteward_render.setup_jobs import STEP
from gpusteward_sandbox.podstatus import Fate
from tests.controllers.node_setup.builders import node_setup, package
from tests.controllers.operands.builders import pod_spec
from tests.disruption.rollout.scene import maintenance

TALOS = {OS_ID: "talos", OS_VERSION: "v1.13.2"}


@pytest.mark.parametrize(
    "work", [maintenance(reboot=True), node_setup(package("kernel", reboot=True))], ids=["maintenance", "setup"]
)
def test_the_default_reboot_asks_the_talos_api_and_a_refusal_fails_at_once(cluster, scene, work):
    refusal = Fate(exit_code=1)
    cluster.kubelet.scripts.append(lambda pod: refusal if labels_of(pod).get(STEP) == "reboot" else None)
    scene.add_nodes("a", **TALOS)
    cluster.create(work)
    (job,) = scene.until(lambda: [job for job in scene.jobs() if labels_of(job).get(STEP) == "reboot"])
    assert [container["image"] for container in pod_spec(job)["containers"]] == ["ghcr.io/siderolabs/talosctl:v1.13.2"]
    scene.until(lambda: "could not reboot the node" in str(scene.status(work)), work)
    assert "container talosctl exited with code 1" in str(scene.status(work))
