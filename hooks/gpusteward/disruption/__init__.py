"""The one way to take a node out of service. A controller says which nodes need which steps, and `runner` runs them.

    runner = Runner(settings, view, "NodeSetup/base", now, Operation(STEP_NAMES), limits)
    runner.update_node(node, lambda u: u.run_step(steps) if u.hold else u.begin(steps[0], why, notes, work))
    return runner.decision()

A holder is the resource that the work is for, as `Kind/name`. Everything here is pure: it only returns actions.
"""
