apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nvidia-cc-manager
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: cc-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: Role/nvidia-cc-manager
rules:
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
