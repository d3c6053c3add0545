"""Decides in which order, and when, nodes get a driver upgrade, a setup or a maintenance.

A controller describes its nodes and its revision in a `RolloutDefinition`, and supplies its steps. `coordinator` is the
one loop. `order` chooses the nodes, and `canary` blocks the others until the canaries pass. `revisions` is what a
rollout must remember, and `storage` where. `state` names the result. `forecast` runs `order` on a simulated
future.
"""
