apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-operator-validator
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: validator
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-operator-validator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-operator-validator
subjects:
- kind: ServiceAccount
  name: nvidia-operator-validator
  namespace: gpusteward
