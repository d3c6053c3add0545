"""The settings with which `run` and `reconcile` act."""

import os
from collections.abc import Callable

from gpusteward.cli.options import Target
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.settings import Settings

# The chart gives its pods these options whatever the values are, and the others where they are not the default.
_ALWAYS_FROM_THE_CHART = {
    "namespace",
    "operand_namespace",
    "default_mode",
    "discovery_grace_seconds",
    "runtime_required_taint",
}


def controller_settings(target: Target, warn: Callable[[str], None]) -> Settings:
    """In a pod of the chart, its options. Anywhere else, the installed release's settings with the options on top."""
    # Such a pod has no right to read its own Deployment, which during an upgrade may also be of another revision.
    if "POD_NAME" in os.environ and target.overrides.keys() >= _ALWAYS_FROM_THE_CHART:
        return target.chart_settings
    # Never a release in another namespace: these commands must not act in its name unasked.
    found = target.find_settings(Snapshot.of_cluster(target.client), namespace=target.namespace)
    settings = found.for_writing()
    if found.warning:
        warn(found.warning)
    return settings
