"""Removes what the release has created and Helm does not know of, and ends its ownership of the cluster."""

from datetime import datetime

from gpusteward.lifecycle.ownership import give_up
from gpusteward.lifecycle.uninstall.release import UninstallTarget
from gpusteward.runtime.engine.actions import Action, Delete
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import JOB, LEASE, POD
from gpusteward.runtime.kube.lease import LEASE_NAME
from gpusteward.runtime.kube.objects import is_deleting
from gpusteward.runtime.kube.source import Source

# The Jobs of these hooks are kept after they end, for their logs.
_KEPT_HOOKS = "pre-upgrade, post-upgrade, test"


def remove_leftovers(release: UninstallTarget, view: View, _now: datetime) -> Decision:
    settings = release.settings
    sources = (
        Source(LEASE, settings.namespace, fields=f"metadata.name={LEASE_NAME}"),
        Source(JOB, settings.namespace, f"{release.selector},app.kubernetes.io/component in ({_KEPT_HOOKS})"),
        Source(
            POD,
            settings.namespace,
            f"{release.selector},app.kubernetes.io/component=test,!batch.kubernetes.io/job-name",
        ),
    )
    found = (obj for source in sources for obj in view.all(source))
    actions: list[Action] = [Delete(obj, "nothing else would remove it") for obj in found if not is_deleting(obj)]
    return Decision(actions)


def end_ownership(release: UninstallTarget, view: View, now: datetime) -> Decision:
    return Decision(give_up(view, release.settings.namespace, now, keep_node_labels=release.keep_node_labels))
