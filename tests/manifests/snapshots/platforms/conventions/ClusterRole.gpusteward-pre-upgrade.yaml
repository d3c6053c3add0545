apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpusteward-pre-upgrade
  labels:
    app.kubernetes.io/component: pre-upgrade
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
    team: platform
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
    helm.sh/hook-weight: "-10"
    owner: platform@example.com
rules:
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - clusterpolicies.gpusteward.dev
  - gpuclusters.gpusteward.dev
  - gpurecoveryplans.gpusteward.dev
  - nodehistories.gpusteward.dev
  - nodesetups.gpusteward.dev
  - nvidiadrivers.gpusteward.dev
  - plannedmaintenances.gpusteward.dev
  - workloadruns.gpusteward.dev
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - create
  - patch
- apiGroups:
  - gpusteward.dev
  resources:
  - clusterpolicies
  - gpuclusters
  - gpurecoveryplans
  - nodehistories
  - nodesetups
  - nvidiadrivers
  - plannedmaintenances
  - workloadruns
  verbs:
  - list
- apiGroups:
  - gpusteward.dev
  resourceNames:
  - cluster-policy
  resources:
  - clusterpolicies
  verbs:
  - get
  - patch
- apiGroups:
  - ''
  resourceNames:
  - gpusteward
  resources:
  - namespaces
  verbs:
  - get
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
