apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-dra-driver-kubelet-plugin
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: dra-plugin
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-dra-driver-kubelet-plugin
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-dra-driver-kubelet-plugin
subjects:
- kind: ServiceAccount
  name: nvidia-dra-driver-kubelet-plugin
  namespace: gpusteward
