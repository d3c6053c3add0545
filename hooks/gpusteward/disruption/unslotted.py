"""The pause and the shared limit, for restarts on idle nodes, which take no node out of service and so no slot."""

from gpusteward.disruption.global_pause import why_fleet_is_paused
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.shared_limit import shared_max_nodes
from gpusteward.fleet.holds import all_holds
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.settings import Settings
from gpusteward_render.errors import InputError


def room_for_restarts(settings: Settings, view: View, wanted: int, in_progress: int = 0) -> tuple[int, str]:
    """On how many of the `wanted` nodes operands may restart now and, if on none, why."""
    try:
        if paused := why_fleet_is_paused(Ledger(view, settings.namespace)):
            return 0, paused
    except InputError as error:
        return 0, str(error)
    if (most := shared_max_nodes(settings, view)) is None:
        return wanted, ""
    room = most - in_progress - sum(not hold.queued for _, hold in all_holds(view))
    return (min(wanted, room), "") if room > 0 else (0, f"maintenance.maxUnavailable allows {most} out of service")
