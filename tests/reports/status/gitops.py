"""HelmReleases and Applications as their controllers leave them, and stand-ins for their CRDs."""

from gpusteward.lifecycle.helm.flux import HELM_RELEASE
from gpusteward.lifecycle.helm.gitops import APPLICATION
from gpusteward.runtime.kube.patches import merged
from tests.reports.status.scenes import ago
from tests.support.objects import NS

SOURCE = {"repoURL": "registry.example.com/charts", "chart": "gpusteward", "targetRevision": "1.0.0"}
READY = ("Ready", "True", "UpgradeSucceeded")
FAILED = ("Ready", "False", "UpgradeFailed")
STALLED = ("Stalled", "True", "RetriesExceeded")


def helm_release(*conditions, minutes=1, **changes):
    """Each condition is a type, a status and a reason, which is its message too."""
    since = {"observedGeneration": 1, "lastTransitionTime": ago(minutes=minutes)}
    found = [{"type": t, "status": s, "reason": reason, "message": reason} | since for t, s, reason in conditions]
    spec = {"chart": {"spec": {"chart": "gpusteward"}}, "releaseName": "gpus", "targetNamespace": NS}
    return merged(_object(HELM_RELEASE, "stack", minutes) | {"spec": spec, "status": {"conditions": found}}, changes)


def application(minutes=1, **changes):
    result = {"source": SOURCE, "revision": "1.0.0"}
    status = {
        "sync": {"status": "Synced", "comparedTo": {"source": SOURCE}, "revision": "1.0.0"},
        "health": {"status": "Healthy"},
        "operationState": {"phase": "Succeeded", "startedAt": ago(minutes=minutes), "syncResult": result},
    }
    spec = {"source": SOURCE, "destination": {"server": "https://kubernetes.default.svc", "namespace": NS}}
    return merged(_object(APPLICATION, "gpus", minutes) | {"spec": spec, "status": status}, changes)


def stand_in(kind):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": kind.api_version.partition("/")[2], "served": True, "storage": True, "schema": schema}
    names = {"kind": kind.name, "plural": kind.plural}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{kind.group}"},
        "spec": {"group": kind.group, "scope": "Namespaced", "names": names, "versions": [version]},
    }


def _object(kind, name, minutes):
    metadata = {"name": name, "namespace": "default", "generation": 1, "creationTimestamp": ago(minutes=minutes)}
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
