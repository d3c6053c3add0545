apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-dcgm-exporter
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: dcgm-exporter
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-dcgm-exporter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-dcgm-exporter
subjects:
- kind: ServiceAccount
  name: nvidia-dcgm-exporter
  namespace: gpusteward
