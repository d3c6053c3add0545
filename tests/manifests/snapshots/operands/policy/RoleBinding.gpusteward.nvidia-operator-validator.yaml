apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nvidia-operator-validator
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: validator
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: RoleBinding/nvidia-operator-validator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nvidia-operator-validator
subjects:
- kind: ServiceAccount
  name: nvidia-operator-validator
  namespace: gpusteward
