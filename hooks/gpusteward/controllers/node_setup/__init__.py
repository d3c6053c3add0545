"""NodeSetup: runs packages on nodes, and lifts the runtime-required taint once they have run.

All progress is stored on the Node, in `records` and in its hold. The NodeSetup's status is only a report.
"""
