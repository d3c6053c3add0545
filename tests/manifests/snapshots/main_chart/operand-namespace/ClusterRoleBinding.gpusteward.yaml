apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
  annotations:
    gpusteward.dev/operand-namespace: gpu-operands
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward
subjects:
- kind: ServiceAccount
  name: gpusteward
  namespace: gpusteward
