apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-driver-pool-blue
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: driver
    gpusteward.dev/owner-kind: NVIDIADriver
    gpusteward.dev/driver-pool: blue
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-driver-pool-blue
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-driver-pool-blue
subjects:
- kind: ServiceAccount
  name: nvidia-driver-pool-blue
  namespace: gpusteward
