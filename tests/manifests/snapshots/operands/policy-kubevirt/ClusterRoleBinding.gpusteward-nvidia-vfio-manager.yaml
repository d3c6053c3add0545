apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-vfio-manager
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: vfio-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-vfio-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-vfio-manager
subjects:
- kind: ServiceAccount
  name: nvidia-vfio-manager
  namespace: gpusteward
