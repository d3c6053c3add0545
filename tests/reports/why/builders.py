"""Objects of other projects, in the shape of their API's Go types.

Kueue's main of 2026-08 was read for its own, and for the JobSet, LeaderWorkerSet, Kubeflow and Ray types that it
vendors; volcano-sh/apis and KAI-Scheduler for theirs.
"""

import json

from gpusteward.runtime.kube.objects import name_of, owner_reference
from gpusteward.runtime.kube.patches import merged
from gpusteward_sandbox.fleet import node
from tests.diagnosis.builders import placed, running, stamp, unplaced
from tests.support.cli import gpusteward

GPU = "nvidia.com/gpu"
VERSIONS = {
    "Job": "batch/v1",
    "CronJob": "batch/v1",
    "Deployment": "apps/v1",
    "ReplicaSet": "apps/v1",
    "StatefulSet": "apps/v1",
    "JobSet": "jobset.x-k8s.io/v1alpha2",
    "LeaderWorkerSet": "leaderworkerset.x-k8s.io/v1",
    "PyTorchJob": "kubeflow.org/v1",
    "MPIJob": "kubeflow.org/v2beta1",
    "TrainJob": "trainer.kubeflow.org/v1alpha1",
    "RayJob": "ray.io/v1",
    "RayCluster": "ray.io/v1",
    "Workload": "kueue.x-k8s.io/v1beta2",
}


def thing(kind, name, owner=None, spec=None, status=None, version=None):
    metadata = {"name": name, "namespace": "default", "uid": f"uid-{kind}-{name}"}
    made = {"apiVersion": version or VERSIONS[kind], "kind": kind, "metadata": metadata}
    return owned(made | {"spec": spec or {}, "status": status or {}}, owner)


def owned(obj, owner):
    return merged(obj, {"metadata": {"ownerReferences": [owner_reference(owner)]}}) if owner else obj


def condition(type, status="True", reason="", message=""):
    return {"type": type, "status": status, "reason": reason, "message": message, "lastTransitionTime": stamp(0)}


def conditions(*some):
    return {"conditions": list(some)}


def asking(pod, gpus=8, resource=GPU, cpu=1, **spec):
    container = {"name": "main", "image": "example.invalid/a:1", "resources": {"limits": {resource: gpus, "cpu": cpu}}}
    return merged(pod, {"spec": {"containers": [container], **spec}})


def pending(name, owner=None, **asked):
    return asking(owned(unplaced(name, message="0/9 nodes are available: 9 Insufficient GPUs."), owner), **asked)


def holding(name, on, owner=None, **asked):
    return asking(owned(placed(name, running(ready=True)), owner), nodeName=on, **asked)


def gpu_node(name, gpus=8, labels=None, healthy=None, **spec):
    made = node(name, labels)
    amounts = {"capacity": {GPU: str(gpus)}, "allocatable": {GPU: str(gpus if healthy is None else healthy)}}
    return merged(made, {"status": amounts, "spec": spec})


def why(*objects, about="-A", output="json"):
    result = gpusteward("why", about, "-n", "default", "-f", "-", "-o", output, stdin=json.dumps(objects))
    assert result.exit_code in (0, 1) and "Error" not in result.stderr, result.output
    if output == "table":
        return result.stdout
    report = json.loads(result.stdout)
    assert result.exit_code == report["stuck"]
    return report["workloads"]


def only(*objects, about="-A"):
    (found,) = why(*objects, about=about)
    return found


def subject(obj):
    return f"{obj['kind'].lower()}/{name_of(obj)}"
