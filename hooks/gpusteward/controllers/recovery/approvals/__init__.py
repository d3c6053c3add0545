"""Whether a repair step may start: approvals, pauses and limits."""
