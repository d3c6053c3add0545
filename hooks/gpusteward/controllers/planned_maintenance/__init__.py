"""PlannedMaintenance: one list of steps, once, for the nodes that it selected when it was made.

It has no finalizer: what it leaves behind is wound up from the holds alone.
"""
