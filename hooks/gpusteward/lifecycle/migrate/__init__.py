"""Moves a running cluster from NVIDIA's operator. Labeling and the driver upgrade then move its nodes one by one."""
