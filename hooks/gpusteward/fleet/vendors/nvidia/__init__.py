"""NVIDIA's GPUs and node software."""
