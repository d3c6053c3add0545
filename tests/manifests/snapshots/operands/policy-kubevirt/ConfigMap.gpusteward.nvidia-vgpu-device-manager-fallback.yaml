apiVersion: v1
kind: ConfigMap
metadata:
  name: nvidia-vgpu-device-manager-fallback
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: vgpu-device-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ConfigMap/nvidia-vgpu-device-manager-fallback
data:
  config.yaml: |
    version: v1
    vgpu-configs: {}
