apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpusteward-pre-delete
  namespace: gpusteward
  labels:
    app.kubernetes.io/component: pre-delete
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
    helm.sh/hook-weight: "-10"
rules:
- apiGroups:
  - apps
  resourceNames:
  - gpusteward
  resources:
  - deployments
  verbs:
  - list
  - patch
- apiGroups:
  - batch
  resourceNames:
  - gpusteward
  resources:
  - cronjobs
  verbs:
  - list
  - patch
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
- apiGroups:
  - ''
  resourceNames:
  - gpusteward-test
  resources:
  - pods
  verbs:
  - delete
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - list
  - delete
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - gpusteward
  resources:
  - leases
  verbs:
  - list
  - delete
- apiGroups:
  - ''
  resourceNames:
  - gpusteward-ledger
  resources:
  - configmaps
  verbs:
  - list
  - patch
- apiGroups:
  - ''
  resources:
  - secrets
  - configmaps
  verbs:
  - list
