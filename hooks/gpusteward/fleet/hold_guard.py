"""The chart's admission policy that refuses a program's uncordon of a held node."""

from gpusteward.runtime.engine.view import Unreadable, View
from gpusteward.runtime.kube.kinds import ADMISSION_POLICY_BINDING
from gpusteward.runtime.kube.source import Source

_LABELS = "app.kubernetes.io/name=gpusteward,app.kubernetes.io/component=hold-guard"


def is_guard_installed(view: View) -> bool:
    """False also for a reader who may not see it."""
    try:
        return bool(view.fetch(Source(ADMISSION_POLICY_BINDING, labels=_LABELS, metadata_only=True)))
    except Unreadable as error:
        if not error.is_forbidden:
            raise
        return False
