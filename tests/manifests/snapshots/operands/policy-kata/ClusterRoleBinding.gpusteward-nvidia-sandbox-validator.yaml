apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-sandbox-validator
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: sandbox-validator
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-sandbox-validator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-sandbox-validator
subjects:
- kind: ServiceAccount
  name: nvidia-sandbox-validator
  namespace: gpusteward
