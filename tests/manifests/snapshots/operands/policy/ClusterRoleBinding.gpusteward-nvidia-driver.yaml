apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-driver
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: driver
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-driver
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-driver
subjects:
- kind: ServiceAccount
  name: nvidia-driver
  namespace: gpusteward
