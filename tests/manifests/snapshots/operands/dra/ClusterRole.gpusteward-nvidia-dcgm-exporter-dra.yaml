apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpusteward-nvidia-dcgm-exporter-dra
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: dcgm-exporter
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: ClusterRole/gpusteward-nvidia-dcgm-exporter-dra
rules:
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceslices
  verbs:
  - get
  - list
  - watch
