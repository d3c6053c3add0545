"""Forecasts how the nodes will move once gpusteward is in charge."""

from collections.abc import Iterator

from gpusteward.controllers.labeling.policy import read_policy
from gpusteward.lifecycle.migrate.nodes import nodes_served_by
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.text import some_of
from gpusteward_render.operands import marks


def outlook(view: View) -> Iterator[str]:
    policy = read_policy(view, "")
    if not (stack := policy.device_plugin):
        return
    if not (waiting := nodes_served_by(view, "", marks.THEIRS, marks.NOBODY)):
        yield "Every node has moved. `gpusteward migrate --finish` removes NVIDIA's release."
        return
    yield f"Still to move: {some_of(waiting)}."
    has_driver = stack.has_driver or stack.uses_driver_pools
    rolls = any(pool.auto_upgrade for pool in policy.live_drivers) if stack.uses_driver_pools else stack.auto_upgrade
    if has_driver and rolls and not stack.sandboxed:
        yield (
            "autoUpgrade is on, so the nodes move at once by the upgrade policy, which evicts their GPU pods. "
            "`--undo` works only until the first has moved."
        )
    elif stack.moves_nodes and not has_driver:
        yield "autoUpgrade is on, so each node moves once its GPUs are free, one at a time. No pod is evicted."
    else:
        by_policy = "" if stack.sandboxed else "set driver.upgradePolicy.autoUpgrade, or "
        yield (
            f"No node moves by itself. To move them, {by_policy}drain one and run: "
            f"kubectl label node NAME {marks.SERVED_BY}={marks.NOBODY} --overwrite"
        )
