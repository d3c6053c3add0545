"""What is true of nodes, pods and GPUs, for every controller and report alike."""
