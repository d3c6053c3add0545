apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpusteward-nvidia-kata-sandbox-device-plugin
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: kata-device-plugin
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRole/gpusteward-nvidia-kata-sandbox-device-plugin
rules:
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
