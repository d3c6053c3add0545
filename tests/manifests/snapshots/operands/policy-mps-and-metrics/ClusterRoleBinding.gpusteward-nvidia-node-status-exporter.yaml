apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-node-status-exporter
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: node-status-exporter
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-node-status-exporter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-node-status-exporter
subjects:
- kind: ServiceAccount
  name: nvidia-node-status-exporter
  namespace: gpusteward
