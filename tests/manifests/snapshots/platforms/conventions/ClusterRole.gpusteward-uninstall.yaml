apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpusteward-uninstall
  labels:
    app.kubernetes.io/component: pre-delete
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
    team: platform
  annotations:
    owner: platform@example.com
rules:
- apiGroups:
  - ''
  resourceNames:
  - gpusteward-ledger
  resources:
  - configmaps
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - list
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterrolebindings
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - list
  - patch
- apiGroups:
  - ''
  resources:
  - nodes/status
  verbs:
  - patch
- apiGroups:
  - gpusteward.dev
  resources:
  - clusterpolicies
  - gpuclusters
  - nvidiadrivers
  - gpurecoveryplans
  - nodesetups
  verbs:
  - list
  - patch
- apiGroups:
  - gpusteward.dev
  resources:
  - plannedmaintenances
  verbs:
  - list
- apiGroups:
  - nvidia.com
  resources:
  - clusterpolicies
  - gpuclusters
  verbs:
  - list
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims
  - resourceslices
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
- apiGroups:
  - argoproj.io
  resources:
  - applications
  verbs:
  - list
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterroles
  - clusterrolebindings
  verbs:
  - list
  - delete
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - list
  - delete
- apiGroups:
  - resource.k8s.io
  resources:
  - deviceclasses
  verbs:
  - list
  - delete
