apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nvidia-dra-driver-kubelet-plugin
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: dra-plugin
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: RoleBinding/nvidia-dra-driver-kubelet-plugin
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nvidia-dra-driver-kubelet-plugin
subjects:
- kind: ServiceAccount
  name: nvidia-dra-driver-kubelet-plugin
  namespace: gpusteward
