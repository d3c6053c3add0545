apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpusteward-compute-domain-daemon-service-account
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: compute-domains
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: ClusterRoleBinding/gpusteward-compute-domain-daemon-service-account
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpusteward-compute-domain-daemon-service-account
subjects:
- kind: ServiceAccount
  name: compute-domain-daemon-service-account
  namespace: gpusteward
