apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nvidia-kata-sandbox-device-plugin
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: kata-device-plugin
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: Role/nvidia-kata-sandbox-device-plugin
rules:
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
  - create
  - delete
- apiGroups:
  - nfd.k8s-sigs.io
  resources:
  - nodefeatures
  verbs:
  - get
  - list
  - watch
  - create
  - update
