apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-container-toolkit
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: toolkit
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ServiceAccount/nvidia-container-toolkit
