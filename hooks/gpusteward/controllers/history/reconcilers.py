from gpusteward.controllers.history.expiry import decide_expiry
from gpusteward.controllers.history.recording import decide_recording
from gpusteward.runtime.engine.reconciler import Reconciler
from gpusteward.runtime.settings import Settings


def reconcilers(_settings: Settings) -> list[Reconciler]:
    return [
        Reconciler("history", decide_recording, is_optional=True),
        Reconciler("history-expiry", decide_expiry, is_optional=True),
    ]
