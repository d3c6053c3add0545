apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpusteward-compute-domain-daemon-service-account
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: compute-domains
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: ClusterRole/gpusteward-compute-domain-daemon-service-account
rules:
- apiGroups:
  - resource.nvidia.com
  resources:
  - computedomains
  - computedomains/status
  verbs:
  - get
  - list
  - watch
  - update
  - patch
- apiGroups:
  - resource.nvidia.com
  resources:
  - computedomaincliques
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
  - patch
