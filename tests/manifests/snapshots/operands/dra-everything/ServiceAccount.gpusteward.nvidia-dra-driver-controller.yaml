apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-dra-driver-controller
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: compute-domains
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: ServiceAccount/nvidia-dra-driver-controller
