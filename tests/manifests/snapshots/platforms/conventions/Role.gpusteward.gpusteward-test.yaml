apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpusteward-test
  namespace: gpusteward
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
  - coordination.k8s.io
  resourceNames:
  - gpusteward
  resources:
  - leases
  verbs:
  - list
- apiGroups:
  - batch
  resources:
  - cronjobs
  verbs:
  - list
