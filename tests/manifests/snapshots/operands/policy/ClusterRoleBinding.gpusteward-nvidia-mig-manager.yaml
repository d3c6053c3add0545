apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-nvidia-mig-manager
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: mig-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-nvidia-mig-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-nvidia-mig-manager
subjects:
- kind: ServiceAccount
  name: nvidia-mig-manager
  namespace: gpusteward
