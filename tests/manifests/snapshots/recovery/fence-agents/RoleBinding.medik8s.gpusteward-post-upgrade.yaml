apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gpusteward-post-upgrade
  namespace: medik8s
  labels:
    app.kubernetes.io/component: post-upgrade
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
    helm.sh/hook-weight: "-10"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gpusteward-post-upgrade
subjects:
- kind: ServiceAccount
  name: gpusteward-post-upgrade
  namespace: gpusteward
