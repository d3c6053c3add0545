apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-sandbox-device-plugin
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: sandbox-device-plugin
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ServiceAccount/nvidia-sandbox-device-plugin
