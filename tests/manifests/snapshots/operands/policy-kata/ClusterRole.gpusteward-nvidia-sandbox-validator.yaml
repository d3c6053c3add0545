apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpusteward-nvidia-sandbox-validator
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: sandbox-validator
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRole/gpusteward-nvidia-sandbox-validator
rules:
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
