apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-gpu-feature-discovery
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: gfd
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ServiceAccount/nvidia-gpu-feature-discovery
