"""In which order, and when, the nodes of a driver upgrade, a set-up or a maintenance go.

A capability describes its work as a `Campaign`. `order` decides, `canary` holds it back, and `pacer` ties both to the
runner. `forecast` asks `order` about the time to come. What a rollout must remember is in its resource's status.
"""
