"""The node agent and `scan`, which find faults in the kernel's log and by health checks.

`state` decides what the node's condition should say, and `loop` writes it.
"""
