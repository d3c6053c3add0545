apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nvidia-dra-driver-controller
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: compute-domains
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: RoleBinding/nvidia-dra-driver-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nvidia-dra-driver-controller
subjects:
- kind: ServiceAccount
  name: nvidia-dra-driver-controller
  namespace: gpusteward
