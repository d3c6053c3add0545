apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpusteward-nvidia-vfio-manager
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: vfio-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRole/gpusteward-nvidia-vfio-manager
rules:
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
  - update
  - patch
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - get
