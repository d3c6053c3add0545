apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: nvidia-cdi
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: runtime-classes
    gpusteward.dev/owner-kind: ClusterPolicy
    team: platform
  annotations:
    owner: platform@example.com
    gpusteward.dev/made-as: RuntimeClass/nvidia-cdi
handler: nvidia-cdi
