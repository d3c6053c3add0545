apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-device-plugin-mps-control-daemon
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: mps
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-device-plugin-mps-control-daemon
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-device-plugin-mps-control-daemon
subjects:
- kind: ServiceAccount
  name: nvidia-device-plugin-mps-control-daemon
  namespace: gpusteward
