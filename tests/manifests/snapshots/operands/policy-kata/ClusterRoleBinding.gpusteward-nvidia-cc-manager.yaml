apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-cc-manager
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: cc-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-cc-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-cc-manager
subjects:
- kind: ServiceAccount
  name: nvidia-cc-manager
  namespace: gpusteward
