apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpusteward
  namespace: medik8s
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
rules:
- apiGroups:
  - fence-agents-remediation.medik8s.io
  resourceNames:
  - gpu-nodes-off
  resources:
  - fenceagentsremediationtemplates
  verbs:
  - list
- apiGroups:
  - fence-agents-remediation.medik8s.io
  resources:
  - fenceagentsremediations
  verbs:
  - list
  - watch
  - create
  - delete
