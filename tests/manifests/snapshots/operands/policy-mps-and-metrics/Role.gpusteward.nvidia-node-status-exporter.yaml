apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nvidia-node-status-exporter
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: node-status-exporter
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: Role/nvidia-node-status-exporter
rules:
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - list
