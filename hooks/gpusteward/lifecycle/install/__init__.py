"""`gpusteward install`: every check first, then the namespaces, the CRDs, node feature discovery and the main chart."""
