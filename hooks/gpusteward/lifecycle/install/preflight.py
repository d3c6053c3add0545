"""Finds out, before the first change, whether Helm would lack a permission or a namespace, or wait for Kueue."""

from collections.abc import Collection, Iterable

from gpusteward.diagnosis.queueing import QUEUE_LABEL, exclusion
from gpusteward.lifecycle.install.hook_watch import kueue_is_installed
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import JOB, NAMESPACE, Ref
from gpusteward.runtime.kube.objects import Obj, dig, labels_of
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.text import cut

# Only these refusals count. Others, such as a quota's, may not apply to an object that already exists.
_NO_RIGHT = ("cannot create resource", "attempting to grant RBAC permissions")


def dry_run_creation(client: Client, objects: Iterable[Obj], yet_to_be_made: Collection[str]) -> None:
    """Creates each object in a dry run. The namespaces that are `yet_to_be_made` need not exist."""
    for obj in objects:
        try:
            _check_not_suspended(client, obj, client.create(_under_a_free_name(obj), dry_run=True))
        except ApiError as error:
            lacks_right = error.code == 403 and any(words in error.message for words in _NO_RIGHT)
            lacks_namespace = error.code == 404 and error.details.get("kind") == NAMESPACE.plural
            if lacks_right or (lacks_namespace and error.details.get("name") not in yet_to_be_made):
                cause = cut(" ".join(error.message.split()), 600)
                raise Problem(
                    f"nothing was changed, because Helm could not create the {Ref.of(obj)}: {cause}"
                ) from error


def _under_a_free_name(obj: Obj) -> Obj:
    """Gives a Job a generated name. A conflict with an earlier hook's Job would hide whether Kueue suspends it."""
    if obj["kind"] != JOB.name:
        return obj
    return dict(merged(obj, {"metadata": {"name": None, "generateName": "gpusteward-rehearsal-"}}))


def _check_not_suspended(client: Client, asked: Obj, stored: Obj) -> None:
    if asked["kind"] != JOB.name or not dig(stored, "spec", "suspend") or QUEUE_LABEL in labels_of(stored):
        return
    namespace = stored["metadata"]["namespace"]
    if kueue_is_installed(Snapshot.of_cluster(client), namespace):
        raise Problem(
            f"nothing was changed, because Kueue suspends the Jobs in namespace {namespace}, and our hooks have no "
            f"queue. {exclusion(namespace)}"
        )
