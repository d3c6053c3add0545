"""The record of each node. It is copied from the plans' statuses and the nodes' journals, so no work waits for it."""
