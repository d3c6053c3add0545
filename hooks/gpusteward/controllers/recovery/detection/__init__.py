"""Turns the faults that drivers, monitors and people report into a plan's events."""
