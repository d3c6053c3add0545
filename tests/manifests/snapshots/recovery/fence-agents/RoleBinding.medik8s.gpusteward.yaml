apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gpusteward
  namespace: medik8s
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gpusteward
subjects:
- kind: ServiceAccount
  name: gpusteward
  namespace: gpusteward
