"""Tells other programs and people which nodes are out of service, and why."""
