apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-dcgm
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: dcgm
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ServiceAccount/nvidia-dcgm
