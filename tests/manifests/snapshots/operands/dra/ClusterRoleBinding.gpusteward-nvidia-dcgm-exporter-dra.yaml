apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-dcgm-exporter-dra
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: dcgm-exporter
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-dcgm-exporter-dra
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-dcgm-exporter-dra
subjects:
- kind: ServiceAccount
  name: nvidia-dcgm-exporter-dra
  namespace: gpusteward
