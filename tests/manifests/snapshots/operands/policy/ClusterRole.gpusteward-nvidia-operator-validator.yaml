apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpusteward-nvidia-operator-validator
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: validator
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRole/gpusteward-nvidia-operator-validator
rules:
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
