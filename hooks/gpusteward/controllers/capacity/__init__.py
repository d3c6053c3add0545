"""How many physical GPUs can take work, and where the others are."""
