"""Puts gpusteward into a cluster and takes it out: install, migrate, import, CRDs and uninstall."""
