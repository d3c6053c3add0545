apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nvidia-vgpu-device-manager
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: vgpu-device-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: Role/nvidia-vgpu-device-manager
rules:
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
