"""Helm releases: their records in the cluster, and the `helm` program."""
