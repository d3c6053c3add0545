apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpusteward
  namespace: default
  labels:
    app.kubernetes.io/component: controller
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
  resources:
  - events
  verbs:
  - create
