apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpusteward-nvidia-device-plugin
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: device-plugin
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRole/gpusteward-nvidia-device-plugin
rules:
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
