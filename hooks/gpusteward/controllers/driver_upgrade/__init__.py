"""Upgrades the GPU driver node by node.

`state_label` marks each node as current or outdated. `decide` runs the rollout of one driver over the marked nodes.
`work` handles one node, and `steps` are the steps of its upgrade.
"""
