"""Upgrades the GPU driver node by node.

`marking` labels each node as current or not. `campaign` tells the rollout about the marked nodes of one driver,
`work` is one node's turn, and `steps` are what it goes through.
"""
