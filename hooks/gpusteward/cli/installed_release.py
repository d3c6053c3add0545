"""The release that `uninstall` and `migrate` work on."""

from dataclasses import replace

from gpusteward.cli.options import Target
from gpusteward.lifecycle.uninstall.discovery import discover
from gpusteward.lifecycle.uninstall.release import UninstallTarget
from gpusteward.runtime.engine.view import View


def discover_release(
    target: Target,
    view: View,
    name: str | None = None,
    operand_namespace: str | None = None,
    keep_node_labels: bool = False,
) -> UninstallTarget:
    """The release with its settings, even if only part of it is left."""
    release = discover(view, target.namespace, name, operand_namespace, keep_node_labels)
    # The operands may run in another namespace than the controller's arguments name, after a refused upgrade.
    found = target.find_settings(view, namespace=target.namespace, operand_namespace=release.settings.operand_namespace)
    return replace(release, settings=found.for_writing())
