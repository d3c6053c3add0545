apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-vgpu-manager
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: vgpu-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ServiceAccount/nvidia-vgpu-manager
