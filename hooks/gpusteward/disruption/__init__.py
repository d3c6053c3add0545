"""The one way to take a node out of service. A capability says which nodes need what, and `runner` knows how.

    runner = Runner(settings, view, "NodeSetup/base", now, STEP_NAMES, limits)
    runner.turn(node, lambda turn: turn.carry_on(steps) if turn.hold else turn.begin(steps[0], why, notes, work))
    return runner.decision()

Everything here is pure: it reads a view and returns actions.
"""
