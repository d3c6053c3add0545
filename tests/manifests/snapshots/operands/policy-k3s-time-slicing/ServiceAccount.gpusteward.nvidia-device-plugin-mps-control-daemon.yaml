apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-device-plugin-mps-control-daemon
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: mps
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ServiceAccount/nvidia-device-plugin-mps-control-daemon
