apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpusteward-pre-upgrade
  namespace: gpusteward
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
  - ''
  resources:
  - secrets
  - configmaps
  verbs:
  - list
- apiGroups:
  - ''
  resourceNames:
  - gpusteward-pre-upgrade
  resources:
  - serviceaccounts
  verbs:
  - get
