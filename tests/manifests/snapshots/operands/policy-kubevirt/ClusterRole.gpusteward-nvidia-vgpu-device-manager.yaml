apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpusteward-nvidia-vgpu-device-manager
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: vgpu-device-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRole/gpusteward-nvidia-vgpu-device-manager
rules:
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
  - update
