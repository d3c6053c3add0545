apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpusteward-test
  labels:
    app.kubernetes.io/component: test
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
    team: platform
  annotations:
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
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - list
