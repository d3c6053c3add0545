"""Runs reconcilers: gives each a view, performs its actions, and decides again when what it read changes."""
