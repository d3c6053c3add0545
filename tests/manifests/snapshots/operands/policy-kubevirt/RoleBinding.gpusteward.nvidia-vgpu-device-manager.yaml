apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nvidia-vgpu-device-manager
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: vgpu-device-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: RoleBinding/nvidia-vgpu-device-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nvidia-vgpu-device-manager
subjects:
- kind: ServiceAccount
  name: nvidia-vgpu-device-manager
  namespace: gpusteward
