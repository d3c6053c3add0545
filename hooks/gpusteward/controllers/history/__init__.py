"""Writes each node's NodeHistory. It copies from plans' statuses and nodes' journals, so no work waits for it."""
