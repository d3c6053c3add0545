apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-gpu-feature-discovery
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: gfd
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-gpu-feature-discovery
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-gpu-feature-discovery
subjects:
- kind: ServiceAccount
  name: nvidia-gpu-feature-discovery
  namespace: gpusteward
