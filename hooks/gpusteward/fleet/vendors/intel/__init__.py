"""Intel's data center GPUs."""
