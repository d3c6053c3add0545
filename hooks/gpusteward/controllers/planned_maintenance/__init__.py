"""PlannedMaintenance: runs a list of steps once on each node that it selected when it was created.

It has no finalizer. After its deletion, its nodes are released using only their holds.
"""
