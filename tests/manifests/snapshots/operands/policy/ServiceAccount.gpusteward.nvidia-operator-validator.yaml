apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-operator-validator
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: validator
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ServiceAccount/nvidia-operator-validator
