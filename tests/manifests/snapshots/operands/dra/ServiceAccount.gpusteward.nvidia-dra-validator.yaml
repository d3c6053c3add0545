apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-dra-validator
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: validator
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: ServiceAccount/nvidia-dra-validator
