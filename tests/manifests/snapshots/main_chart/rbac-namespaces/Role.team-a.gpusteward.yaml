apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpusteward
  namespace: team-a
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
rules:
- apiGroups:
  - gpusteward.dev
  resources:
  - workloadruns
  verbs:
  - patch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - list
  - create
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  verbs:
  - list
- apiGroups:
  - scheduling.volcano.sh
  - scheduling.run.ai
  resources:
  - podgroups
  verbs:
  - list
