"""Notices that Helm waits for a hook that Kueue will never admit."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from gpusteward.diagnosis.causes.queues import OLDER_WORKLOADS, WORKLOAD, Outlook, wait_of
from gpusteward.diagnosis.hooks import hook_jobs
from gpusteward.diagnosis.queueing import QUEUE_LABEL, has_workload
from gpusteward.diagnosis.unstarted import GRACE
from gpusteward.lifecycle.helm.state import ReleaseId
from gpusteward.runtime.engine.view import Snapshot, Unreadable, View
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import KubeError
from gpusteward.runtime.kube.objects import Obj, dig, labels_of, name_of, parse_time, uid_of
from gpusteward.runtime.kube.source import Source


@dataclass(frozen=True)
class HookWatch:
    client: Client
    release: ReleaseId
    # The UIDs of hook Jobs from before this run of Helm.
    earlier: Collection[str]

    def __call__(self) -> str:
        """Why the hook that Helm waits for will never start. Empty if it may start, or if we cannot tell."""
        view = Snapshot.of_cluster(self.client)
        with suppress(Unreadable, KubeError):
            for job in hook_jobs(view, self.release.namespace, self.release.name):
                # After this grace period, `hook_failures` reports the cause too.
                is_due = datetime.now(UTC) >= parse_time(job["metadata"]["creationTimestamp"]) + GRACE
                is_waiting = is_due and uid_of(job) not in self.earlier and dig(job, "spec", "suspend")
                if is_waiting and (why := _why_never_admitted(view, job)):
                    return f"it was stopped, as Kueue cannot admit the hook Job {name_of(job)}: {why}"
        return ""


def kueue_is_installed(view: View, namespace: str) -> bool:
    """False also if that cannot be read."""
    with suppress(Unreadable):
        return view.served_as(Source(WORKLOAD, namespace, older_versions=OLDER_WORKLOADS)) is not None
    return False


def _why_never_admitted(view: View, job: Obj) -> str:
    """Why Kueue will never admit the suspended Job, or ""."""
    if QUEUE_LABEL not in labels_of(job):
        return "it has no queue" if has_workload(view, job) else ""
    namespace, own = job["metadata"]["namespace"], f"kueue.x-k8s.io/job-uid={uid_of(job)}"
    waits = map(wait_of, view.all(Source(WORKLOAD, namespace, own, older_versions=OLDER_WORKLOADS)))
    return next((wait.message for wait in waits if wait and wait.outlook is Outlook.NEVER), "")
