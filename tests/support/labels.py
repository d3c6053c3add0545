from gpusteward.fleet.vendors.nvidia.keys import PRESENT
from gpusteward.runtime.kube.kinds import NODE
from gpusteward.runtime.kube.objects import labels_of
from gpusteward_sandbox.waiting import wait_for


def node_labels(cluster, node):
    return labels_of(cluster.get(NODE, node))


def set_labels(cluster, node, labels):
    cluster.patch(cluster.get(NODE, node), {"metadata": {"labels": labels}})


def wait_for_label(cluster, node, key=PRESENT, value="true"):
    wait_for(lambda: node_labels(cluster, node).get(key) == value, f"{key}={value} on {node}")
