"""The Applications that go into Git, and the parent that syncs them."""

from gitops.settings import APPLICATION, ARGOCD_NAMESPACE
from gpusteward.runtime.kube.objects import Obj
from gpusteward_render.charts import CHECKOUT
from gpusteward_render.documents import parse_objects

MAIN, CRDS, PARENT = "gpusteward", "gpusteward-crds", "parent"
_EXAMPLE_REGISTRY = "registry.example.com/platform"


def shipped(name: str, charts: str) -> Obj:
    """An example, with the address of our charts, and the image that the simulated kubelet really runs."""
    path = CHECKOUT / "examples" / "argocd" / f"{name}.yaml"
    text = path.read_text().replace(f"{_EXAMPLE_REGISTRY}/charts", charts).replace(_EXAMPLE_REGISTRY, "localhost")
    (app,) = parse_objects(text, str(path))
    return app


def parent(repository: str) -> Obj:
    return {
        "apiVersion": APPLICATION.api_version,
        "kind": APPLICATION.name,
        "metadata": {"name": PARENT, "namespace": ARGOCD_NAMESPACE},
        "spec": {
            "project": "default",
            "source": {"repoURL": repository, "path": ".", "targetRevision": "main"},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": ARGOCD_NAMESPACE},
            "syncPolicy": {"automated": {"prune": True, "selfHeal": True, "allowEmpty": True}},
        },
    }
