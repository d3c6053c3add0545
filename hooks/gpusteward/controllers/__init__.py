"""One package for each controller. Each is a pure function from a view of the cluster to actions."""
