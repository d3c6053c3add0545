"""Runs reconcilers: gives each a view, performs its actions, and calls it again when an object that it read changes."""
