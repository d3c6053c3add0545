apiVersion: v1
kind: Namespace
metadata:
  name: gpusteward
  labels:
    # NVIDIA's node software, resets and setup Jobs are privileged.
    pod-security.kubernetes.io/enforce: privileged
  annotations:
    # The ledger of spent approvals lives here, and must outlive the release.
    kustomize.toolkit.fluxcd.io/prune: disabled
