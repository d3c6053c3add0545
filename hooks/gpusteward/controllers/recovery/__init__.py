"""GPU recovery: from faults to events, and from approvals to repairs.

`decide` makes one decision for one plan. For each node, `detection` opens and closes events, `escalation` chooses the
repair step, and `approvals` says whether an attempt may start. `repair` then runs the stages of a remedy from
`remedies` and verifies the result, and `status` reports it.
"""
