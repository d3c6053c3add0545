apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nvidia-node-status-exporter
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: node-status-exporter
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: RoleBinding/nvidia-node-status-exporter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nvidia-node-status-exporter
subjects:
- kind: ServiceAccount
  name: nvidia-node-status-exporter
  namespace: gpusteward
