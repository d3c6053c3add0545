"""What Helm writes on the objects of a release, and reads from them."""

from gpusteward.lifecycle.helm.state import ReleaseId
from gpusteward.runtime.kube.objects import Obj, annotations_of

MANAGED_BY = "app.kubernetes.io/managed-by"
RELEASE_NAME = "meta.helm.sh/release-name"
RELEASE_NAMESPACE = "meta.helm.sh/release-namespace"


def owner_of(obj: Obj) -> ReleaseId | None:
    marks = annotations_of(obj)
    name, namespace = marks.get(RELEASE_NAME), marks.get(RELEASE_NAMESPACE)
    return ReleaseId(name, namespace) if name and namespace else None


def is_kept(obj: Obj) -> bool:
    return annotations_of(obj).get("helm.sh/resource-policy") == "keep"
