"""The command with a planted leak, which the soak must catch: no decision of labeling is ever freed."""

from dataclasses import replace
from typing import Any

from gpusteward.cli.main import main
from gpusteward.controllers.labeling import reconcilers as labeling
from gpusteward.runtime.engine.reconciler import Decision, Reconciler
from gpusteward.runtime.settings import Settings

_KEPT: list[object] = []
_SOUND = labeling.reconcilers


def _leaking(reconciler: Reconciler) -> Reconciler:
    def decide(*args: Any) -> Decision:
        _KEPT.append((args, decision := reconciler.decide(*args)))
        return decision

    return replace(reconciler, decide=decide)


def _reconcilers(settings: Settings) -> list[Reconciler]:
    return list(map(_leaking, _SOUND(settings)))


if __name__ == "__main__":
    labeling.reconcilers = _reconcilers
    main()
