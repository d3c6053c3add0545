"""How the MIG manager is asked for a layout, and how it answers."""

from collections.abc import Mapping

from gpusteward.fleet.vendors.nvidia import keys

PAUSE = "paused-for-mig-change"


def why_no_mig_manager(labels: Mapping[str, str]) -> str:
    """A phrase to follow the node's name if the node has no MIG manager. Otherwise empty."""
    return "" if labels.get(keys.MIG_MANAGER) == "true" else f"has no MIG manager ({keys.MIG_MANAGER} is not true)"


def labels_requesting(labels: Mapping[str, str], layout: str) -> dict[str, str]:
    """The labels that request a layout, if any. They reset the state, or the last result would pass for the new one."""
    return {} if labels.get(keys.MIG_CONFIG) == layout else {keys.MIG_CONFIG: layout, keys.MIG_STATE: "pending"}


def has_layout(labels: Mapping[str, str], layout: str) -> bool:
    """Whether the node has this layout or is getting it, as the MIG manager applies it again at each start."""
    return labels.get(keys.MIG_CONFIG) == layout and last_change_succeeded(labels) is not False


def has_paused(labels: Mapping[str, str]) -> bool:
    """Whether the MIG manager has paused a gate. The driver manager may have added its own pause to the value."""
    return any(PAUSE in labels.get(gate, "") for gate in keys.DEPLOY_LABELS)


def last_change_succeeded(labels: Mapping[str, str]) -> bool | None:
    """Whether the last change of layout succeeded. None while there is no result."""
    return {"success": True, "failed": False}.get(labels.get(keys.MIG_STATE, ""))


def is_stuck(labels: Mapping[str, str]) -> bool:
    """Whether the MIG manager has reported a result and left gates paused. It should open them first."""
    return last_change_succeeded(labels) is not None and has_paused(labels)
