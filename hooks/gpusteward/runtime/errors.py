class Problem(Exception):
    """Something is wrong with the cluster or our access to it. The message says what, and the command exits 1."""
