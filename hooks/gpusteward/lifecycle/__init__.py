"""Installs and removes gpusteward: the commands install, migrate, import, crds and uninstall."""
