"""A fleet with one job on it. These tests go by what a user sees, so that they can be run against any release."""

from gpusteward.runtime.kube.kinds import EVENT, POD, Kind
from gpusteward.runtime.kube.objects import dig, is_deleting, labels_of
from gpusteward_render.api.base import API_VERSION
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.driver_upgrade.site import gpu_pod
from tests.controllers.operands.builders import only
from tests.support.cli import gpusteward
from tests.support.objects import NS

STACK = ("driver", "toolkit", "device-plugin")
SPEC = only("driver", "toolkit", "devicePlugin")
BOTH = ("labeling", "operands")


def stack_on(cluster, node):
    """The UID of each of its operand pods, by component."""
    pods = cluster.all(POD, NS, "gpusteward.dev/operand")
    return {
        labels_of(pod)["gpusteward.dev/operand"]: pod["metadata"]["uid"]
        for pod in pods
        if pod["spec"].get("nodeName") == node and not is_deleting(pod)
    }


def start_a_job(cluster, *resources, pods=3):
    """Needs a running engine. Returns the stack of the node `busy`."""
    cluster.create(gpu_node("busy"), gpu_node("idle"), *resources)
    wait_for(lambda: all(len(stack_on(cluster, node)) == pods for node in ("busy", "idle")), "the stack")
    cluster.create(gpu_pod("trainer", "busy"))
    return stack_on(cluster, "busy")


def end_the_job(cluster):
    cluster.delete(cluster.get(POD, "trainer", "default"))


def conditions(cluster, kind, name):
    found = cluster.get(Kind(API_VERSION, kind), name)
    return " ".join(f"{c['reason']}: {c['message']}" for c in dig(found, "status", "conditions", default=()))


def wait_until_told(cluster, kind, name, text):
    wait_for(lambda: text in conditions(cluster, kind, name), f"{name} to say {text}", 30)


def status_of(cluster):
    return gpusteward("status", "-o", "json", cluster=cluster).stdout


def announced(cluster):
    return " ".join(event.get("message", "") for event in cluster.all(EVENT, "default"))
