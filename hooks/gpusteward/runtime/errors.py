class Problem(Exception):
    """A problem with the cluster or our access to it. A command prints the message and exits 1."""
