"""Small builders of test objects."""

from pathlib import Path

import pytest

from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import dig
from gpusteward_render.api.base import API_VERSION
from gpusteward_sandbox.tools import kubernetes_minor

NS = "gpusteward"

needs_dra = pytest.mark.skipif(
    kubernetes_minor() < 34, reason="needs resource.k8s.io/v1, which came with Kubernetes 1.34"
)


def is_cordoned(node):
    return bool(dig(node, "spec", "unschedulable"))


def is_finished(pod):
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def is_servable(obj):
    """Whether the sandbox's Kubernetes has the APIs that an object uses."""
    uses_dra = Kind.of(obj).group == "resource.k8s.io" or dig(obj, "spec", "template", "spec", "resourceClaims")
    return kubernetes_minor() >= 34 or not uses_dra


def resource(kind, name, spec=None, **metadata):
    """One of our custom resources."""
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec or {}}


def pod(name, node=None, namespace="default", labels=None, **spec):
    containers = [{"name": "main", "image": "example.invalid/work:1"}]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "labels": labels or {}},
        "spec": {"containers": containers, **({"nodeName": node} if node else {}), **spec},
    }


def vendor_file(name, folder="vendor"):
    """A file of NVIDIA, Flux or Argo CD. The repository does not include them, so without them the test is skipped."""
    path = Path(__file__).resolve().parents[3] / "shared" / "data" / folder / name
    if not path.exists():
        pytest.skip(f"the third-party file {name} is not beside this checkout")
    return path


def open_crd(kind, group, scope="Namespaced", version="v1"):
    """A stand-in for another project's CRD, which accepts any fields."""
    plural = Kind("v1", kind).plural
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


def hold_claim(cluster, holder, device="gpu-0", driver="gpu.nvidia.com", admin_access=False):
    """Allocates a device on a pod's node and reserves it for that pod, as the scheduler would."""
    node, metadata = holder["spec"]["nodeName"], holder["metadata"]
    access = {"adminAccess": True} if admin_access else {}
    claim = cluster.create(
        {
            "apiVersion": "resource.k8s.io/v1",
            "kind": "ResourceClaim",
            "metadata": {"name": f"{metadata['name']}-{device}", "namespace": metadata["namespace"]},
            "spec": {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": driver, **access}}]}},
        }
    )
    on_node = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    status = {
        "allocation": {
            "devices": {"results": [{"request": "gpu", "driver": driver, "pool": node, "device": device, **access}]},
            "nodeSelector": {"nodeSelectorTerms": [on_node]},
        },
        "reservedFor": [{"resource": "pods", "name": metadata["name"], "uid": metadata["uid"]}],
    }
    return cluster.patch(claim, {"status": status}, "status")


def dry_run(cluster, obj):
    """The API server admits a Pod only if its account exists."""
    if obj["kind"] == "Pod":
        metadata = {"name": obj["spec"]["serviceAccountName"], "namespace": obj["metadata"]["namespace"]}
        cluster.client.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}, manager="sandbox")
    cluster.client.apply(obj, dry_run=True)
