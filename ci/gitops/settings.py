"""What Argo CD needs in the cluster: its CRDs, its settings and a project."""

import secrets

from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj
from gpusteward_render.charts import CHECKOUT
from gpusteward_render.documents import read_objects
from gpusteward_sandbox.sandbox import Sandbox

ARGOCD_NAMESPACE = "argocd"
APPLICATION = Kind("argoproj.io/v1alpha1", "Application")
_PROJECT = Kind(APPLICATION.api_version, "AppProject")
# Argo CD's own file, which this repository does not include.
REAL_CRD = CHECKOUT.parent / "shared" / "data" / "vendor" / "argocd-application-crd.yaml"
_HEALTH_CHECKS = CHECKOUT / "examples" / "argocd-cm-patch.yaml"


def install(cluster: Sandbox) -> None:
    applications = read_objects(REAL_CRD) if REAL_CRD.exists() else [_open_crd(APPLICATION)]
    cluster.create_crds([*applications, _open_crd(_PROJECT)])
    cluster.create_namespace(ARGOCD_NAMESPACE)
    anything = {
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    cluster.create(
        _object("v1", "ConfigMap", "argocd-cm"),
        _object("v1", "Secret", "argocd-secret") | {"stringData": {"server.secretkey": secrets.token_hex()}},
        _object(_PROJECT.api_version, _PROJECT.name, "default") | {"spec": anything},
    )
    cluster.run("kubectl", "-n", ARGOCD_NAMESPACE, "patch", "configmap", "argocd-cm", "--patch-file", _HEALTH_CHECKS)


def _object(api_version: str, kind: str, name: str) -> Obj:
    metadata = {"name": name, "namespace": ARGOCD_NAMESPACE, "labels": {"app.kubernetes.io/part-of": "argocd"}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def _open_crd(kind: Kind) -> Obj:
    """A stand-in that takes any fields. Like Argo CD's own, it has no status subresource."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{kind.group}"},
        "spec": {
            "group": kind.group,
            "scope": "Namespaced",
            "names": {"kind": kind.name, "plural": kind.plural},
            "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
        },
    }
