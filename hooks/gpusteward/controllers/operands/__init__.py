"""Keeps NVIDIA's node software as a ClusterPolicy, a GPUCluster and the NVIDIADrivers describe it."""
