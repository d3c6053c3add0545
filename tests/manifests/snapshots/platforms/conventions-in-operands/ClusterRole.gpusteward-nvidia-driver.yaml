apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpusteward-nvidia-driver
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: driver
    gpusteward.dev/owner-kind: ClusterPolicy
    team: platform
  annotations:
    owner: platform@example.com
    gpusteward.dev/made-as: ClusterRole/gpusteward-nvidia-driver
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
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - pods/eviction
  verbs:
  - create
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - get
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims
  verbs:
  - get
  - list
