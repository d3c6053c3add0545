"""Migrates a running cluster from NVIDIA's operator. Labeling and the driver upgrade then move the nodes one by one."""
