"""Our scenarios beside the neighbours' own programs. See docs/peers.md."""
