apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-kata-sandbox-device-plugin
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: kata-device-plugin
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-kata-sandbox-device-plugin
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-kata-sandbox-device-plugin
subjects:
- kind: ServiceAccount
  name: nvidia-kata-sandbox-device-plugin
  namespace: gpusteward
