"""What `gpusteward why` finds. It reads plain Kubernetes objects, so it needs nothing of ours in the cluster."""
