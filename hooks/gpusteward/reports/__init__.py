"""Answers for people: status, why, diff and doctor. Nothing here writes to a cluster."""
