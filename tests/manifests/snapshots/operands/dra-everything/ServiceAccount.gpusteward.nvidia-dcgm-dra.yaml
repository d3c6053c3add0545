apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-dcgm-dra
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: dcgm
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: ServiceAccount/nvidia-dcgm-dra
