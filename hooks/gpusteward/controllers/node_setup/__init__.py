"""NodeSetup: runs packages on nodes, and removes the runtime-required taint once they have run.

All progress is stored on the Node, in an annotation and in the hold. The NodeSetup's status is only a report.
"""
