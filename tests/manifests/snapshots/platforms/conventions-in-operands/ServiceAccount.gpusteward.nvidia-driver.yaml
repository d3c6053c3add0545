apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-driver
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: driver
    gpusteward.dev/owner-kind: ClusterPolicy
    team: platform
  annotations:
    owner: platform@example.com
    gpusteward.dev/made-as: ServiceAccount/nvidia-driver
