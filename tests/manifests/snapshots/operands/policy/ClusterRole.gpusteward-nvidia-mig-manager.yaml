apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpusteward-nvidia-mig-manager
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: mig-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRole/gpusteward-nvidia-mig-manager
rules:
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
  - update
  - patch
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
