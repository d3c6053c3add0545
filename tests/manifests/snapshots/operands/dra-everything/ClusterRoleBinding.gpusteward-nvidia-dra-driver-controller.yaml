apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-dra-driver-controller
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: compute-domains
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-dra-driver-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-dra-driver-controller
subjects:
- kind: ServiceAccount
  name: nvidia-dra-driver-controller
  namespace: gpusteward
