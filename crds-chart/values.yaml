# Written by `make generate`. Do not edit.

# For every object and every pod that we make. Ours outrank them.
commonLabels: {}
# For every object that we make. Ours outrank them.
commonAnnotations: {}
# The CRDs.
crds:
  # If false, only the guard is installed, for one release with both charts.
  enabled: true
  # Keep the CRDs, and so all their objects, when this release is uninstalled.
  keep: true
# Admission policies that protect the CRDs, and refuse a restore of our Jobs.
guard:
  # Refuse to delete the CRDs, strip their Helm ownership, or put an older schema over them.
  enabled: true
