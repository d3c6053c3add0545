"""API models and everything rendered from them. Nothing here talks to a cluster."""

__version__ = "0.3.0"
