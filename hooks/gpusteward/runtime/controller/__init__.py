"""The long-running process: leader election, logs, metrics and health endpoints."""
