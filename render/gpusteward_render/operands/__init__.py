"""The manifests of the operands, which are NVIDIA's node software. The entry point is `stacks.manifests`."""
