apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-sandbox-validator
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: sandbox-validator
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ServiceAccount/nvidia-sandbox-validator
