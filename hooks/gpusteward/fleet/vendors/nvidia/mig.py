"""How the MIG manager is asked for a layout, and how it answers."""

from collections.abc import Mapping

from gpusteward.fleet.vendors.nvidia import keys

PAUSE = "paused-for-mig-change"


def lacks_manager(labels: Mapping[str, str]) -> str:
    """As a predicate of the node."""
    return "" if labels.get(keys.MIG_MANAGER) == "true" else f"has no MIG manager ({keys.MIG_MANAGER} is not true)"


def asking_for(labels: Mapping[str, str], layout: str) -> dict[str, str]:
    """The labels to set, if any. The verdict on the last layout goes with it, or it would pass for this one's."""
    return {} if labels.get(keys.MIG_CONFIG) == layout else {keys.MIG_CONFIG: layout, keys.MIG_STATE: "pending"}


def has_paused(labels: Mapping[str, str]) -> bool:
    """The driver manager adds its own pause to the value."""
    return any(PAUSE in labels.get(gate, "") for gate in keys.DEPLOY_LABELS)


def verdict_in(labels: Mapping[str, str]) -> bool | None:
    return {"success": True, "failed": False}.get(labels.get(keys.MIG_STATE, ""))


def is_stuck(labels: Mapping[str, str]) -> bool:
    """It says `pending` before it pauses the gates, and should open them before it gives its verdict."""
    return verdict_in(labels) is not None and has_paused(labels)
