# Written by `make generate`. Do not edit.

# Labels to add to every object and pod that gpusteward creates. gpusteward's own labels take precedence.
commonLabels: {}
# Annotations to add to every object that gpusteward creates. gpusteward's own annotations take precedence.
commonAnnotations: {}
# gpusteward's CustomResourceDefinitions.
crds:
  # Install the CRDs. If false, only the guard is installed, for when one release contains both charts.
  enabled: true
  # Keep the CRDs, and with them all custom resources, when this release is uninstalled.
  keep: true
# The guard: admission policies that protect the CRDs, and that reject gpusteward's Jobs when they are
# restored from a backup.
guard:
  # Install the guard. It rejects requests that would delete the CRDs, remove their Helm ownership, or replace
  # their schema with an older one.
  enabled: true
