apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-kata-sandbox-device-plugin
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: kata-device-plugin
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ServiceAccount/nvidia-kata-sandbox-device-plugin
