apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nvidia-cc-manager
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: cc-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: RoleBinding/nvidia-cc-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nvidia-cc-manager
subjects:
- kind: ServiceAccount
  name: nvidia-cc-manager
  namespace: gpusteward
