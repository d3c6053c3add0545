"""Which repair step comes next, and what happens to a node between steps."""
