"""Turns the resources of NVIDIA's and Intel's operators into ours, and says what does not survive that."""
