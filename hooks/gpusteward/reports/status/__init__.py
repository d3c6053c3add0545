"""The whole installation at a glance. It only reads, mostly what the controller has already worked out."""
