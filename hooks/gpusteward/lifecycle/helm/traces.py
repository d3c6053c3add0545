"""Whether a release with no record in the cluster is still installed. Helm can keep its records in a SQL database."""

from gpusteward.lifecycle.helm.marks import MANAGED_BY, is_kept, owner_of
from gpusteward.lifecycle.helm.state import ReleaseId
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import (
    ADMISSION_POLICY,
    CLUSTER_ROLE_BINDING,
    CONFIG_MAP,
    DAEMON_SET,
    DEPLOYMENT,
    NAMESPACE,
    SERVICE,
    SERVICE_ACCOUNT,
    Ref,
)
from gpusteward.runtime.kube.objects import Obj, annotations_of, is_deleting

_NAMESPACED = (DEPLOYMENT, DAEMON_SET, SERVICE_ACCOUNT, SERVICE, CONFIG_MAP)


def trace_of(client: Client, release: ReleaseId, known: Obj, *, search: bool) -> Ref | None:
    """An object that an uninstall would have deleted, or None. It checks `known`, and with `search` the usual kinds."""
    if not search:
        return Ref.of(known) if _would_be_gone(known, release) else None
    try:
        # Deleting the namespace deletes the records but no cluster-scoped object, and the release counts as gone.
        if not client.get(Ref(NAMESPACE, release.namespace), metadata_only=True):
            return None
    except ApiError as error:
        if error.code != 403:
            raise
    if _would_be_gone(known, release):
        return Ref.of(known)
    for kind in (*_NAMESPACED, ADMISSION_POLICY, CLUSTER_ROLE_BINDING):
        namespace = release.namespace if kind in _NAMESPACED else None
        try:
            for obj in client.items(kind, namespace, labels=f"{MANAGED_BY}=Helm", metadata_only=True):
                if _would_be_gone(obj, release):
                    return Ref.of(obj)
        except ApiError as error:
            if error.code not in (403, 404):
                raise
    return None


def _would_be_gone(obj: Obj, release: ReleaseId) -> bool:
    outlasts_an_uninstall = is_kept(obj) or is_deleting(obj) or "helm.sh/hook" in annotations_of(obj)
    return owner_of(obj) == release and not outlasts_an_uninstall
