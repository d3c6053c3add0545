"""Objects of the size that production clusters have."""

import hashlib
import uuid
from datetime import timedelta

from gpusteward.runtime.kube.objects import Obj, format_time, owner_reference, parse_time, pick
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.podstatus import Fate, status_for

_MADE = "2026-01-01T00:00:00Z"
_CONDITIONS = ("NetworkUnavailable", "MemoryPressure", "DiskPressure", "PIDPressure", "Ready")


def realistic_node(number: int, images: int = 30, gpus: int = 0) -> Obj:
    """63 labels, 5 conditions and 30 images: about 15 KB of JSON as the API server returns it."""
    features = {f"feature.node.kubernetes.io/cpu-cpuid.FEATURE{feature:02}": "true" for feature in range(55)}
    placement = {
        "topology.kubernetes.io/zone": f"zone-{number % 3}",
        "node.kubernetes.io/instance-type": "gpu-8x",
        "example.com/rack": f"rack-{number // 20}",
    }
    node = gpu_node(f"gpu-{number:05}", features | placement)
    node["status"]["conditions"] = [
        {
            "type": condition,
            "status": str(condition == "Ready"),
            "reason": f"Kubelet{condition}Checked",
            "message": f"kubelet has checked {condition}",
            "lastHeartbeatTime": "2026-01-01T00:00:00Z",
            "lastTransitionTime": format_time(parse_time(_MADE) + timedelta(seconds=number)),
        }
        for condition in _CONDITIONS
    ]
    node["status"]["images"] = [_image(image) for image in range(images)]
    for part in ("capacity", "allocatable") if gpus else ():
        node["status"][part] = node["status"][part] | {"nvidia.com/gpu": str(gpus)}
    return node


def _image(number: int) -> Obj:
    repository = f"registry.example.com/platform/machine-learning/image-{number:02}"
    digest = hashlib.sha256(repository.encode()).hexdigest()
    return {"names": [f"{repository}@sha256:{digest}", f"{repository}:v1.{number}.0"], "sizeBytes": 10**9 + number}


def workload_pod(number: int, node: str | None, gpus: int = 0) -> Obj:
    """One of a training job's ten, each with a label of its own. Without a node it is unschedulable."""
    job = f"train-{number // 10}"
    container = {
        "name": "main",
        "image": "registry.example.com/platform/machine-learning/train:1.4.0",
        "command": ["torchrun", "--nnodes=10", "--nproc-per-node=8", "train.py", "--config=/config/run.yaml"],
        "env": [{"name": f"NCCL_SETTING_{index}", "value": f"value-{index}"} for index in range(12)],
        "resources": {"limits": {"cpu": "100m", "memory": "1Gi"} | ({"nvidia.com/gpu": str(gpus)} if gpus else {})},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
    }
    labels = {
        "training.kubeflow.org/job-name": job,
        "training.kubeflow.org/replica-index": str(number % 10),
        "job": "train",
    }
    spec = {"containers": [container], "volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}]}
    owner = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": {"name": job, "uid": _uid(job)}}
    return pod_of(
        owner,
        f"{job}-worker-{number % 10}",
        f"team-{number // 10 % 20}",
        {"metadata": {"labels": labels}, "spec": spec},
        node,
    )


def pod_of(owner: Obj, name: str, namespace: str, template: Obj, node: str | None) -> Obj:
    """As it is stored: with a status, and with managedFields, which are a third of it."""
    metadata: Obj = {"name": name, "namespace": namespace, "uid": _uid(name), "creationTimestamp": _MADE}
    metadata |= template["metadata"] | {"ownerReferences": [owner_reference(owner)]}
    spec = template["spec"] | {"terminationGracePeriodSeconds": 0} | ({"nodeName": node} if node else {})
    pod: Obj = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    refusal = {
        "type": "PodScheduled",
        "status": "False",
        "reason": "Unschedulable",
        "message": "0/1000 nodes are available",
    }
    pod["status"] = status_for(pod, Fate(), _MADE) if node else {"phase": "Pending", "conditions": [refusal]}
    entry = {"manager": "a", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1"}
    metadata["managedFields"] = [entry | {"fieldsV1": _fields(pick(pod, "spec", "status"))}]
    return pod


def _fields(value: object) -> Obj:
    if isinstance(value, list):
        named = (item for item in value if isinstance(item, dict) and "name" in item)
        return {f'k:{{"name":"{item["name"]}"}}': _fields(item) for item in named}
    return {f"f:{key}": _fields(item) for key, item in value.items()} if isinstance(value, dict) else {}


def _uid(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, name))
