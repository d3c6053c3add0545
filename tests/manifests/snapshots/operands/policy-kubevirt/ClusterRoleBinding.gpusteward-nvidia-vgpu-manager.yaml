apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-vgpu-manager
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: vgpu-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-vgpu-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-vgpu-manager
subjects:
- kind: ServiceAccount
  name: nvidia-vgpu-manager
  namespace: gpusteward
