"""Decides in which order, and when, nodes get a driver upgrade, a setup or a maintenance.

A controller describes its work in a `RolloutDefinition`. `order` chooses the nodes, `canary` blocks the others until
the canaries pass, and `coordinator` connects both to the runner. `state` names the result. `forecast` runs `order` on a
simulated future. What a rollout must remember is stored in the status of its resource.
"""
