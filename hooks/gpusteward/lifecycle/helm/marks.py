"""The labels, annotations and field manager that Helm and kubectl put on the objects that they apply."""

from gpusteward.lifecycle.helm.state import ReleaseId
from gpusteward.runtime.kube.objects import Obj, annotations_of

# Helm's field manager.
HELM = "helm"
INSTANCE = "app.kubernetes.io/instance"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
RESOURCE_POLICY = "helm.sh/resource-policy"
MANAGED_BY = "app.kubernetes.io/managed-by"
RELEASE_NAME = "meta.helm.sh/release-name"
RELEASE_NAMESPACE = "meta.helm.sh/release-namespace"
# Helm accepts an existing object into a release only if it has all three.
OWNERSHIP_MARKS = frozenset({MANAGED_BY, RELEASE_NAME, RELEASE_NAMESPACE})


def owner_of(obj: Obj) -> ReleaseId | None:
    marks = annotations_of(obj)
    name, namespace = marks.get(RELEASE_NAME), marks.get(RELEASE_NAMESPACE)
    return ReleaseId(name, namespace) if name and namespace else None


def is_kept(obj: Obj) -> bool:
    return annotations_of(obj).get(RESOURCE_POLICY) == "keep"
