apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-dra-driver-kubelet-plugin
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: dra-plugin
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: ServiceAccount/nvidia-dra-driver-kubelet-plugin
