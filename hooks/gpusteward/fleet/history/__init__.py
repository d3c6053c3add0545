"""Reads and records what has happened to each node."""
