"""Converts the resources of NVIDIA's and Intel's operators into ours, and reports what changes or is left out."""
