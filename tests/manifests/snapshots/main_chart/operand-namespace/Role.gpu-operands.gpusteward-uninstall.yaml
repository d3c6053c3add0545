apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpusteward-uninstall
  namespace: gpu-operands
  labels:
    app.kubernetes.io/component: pre-delete
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
rules:
- apiGroups:
  - apps
  resources:
  - daemonsets
  - deployments
  verbs:
  - list
  - delete
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - patch
- apiGroups:
  - ''
  resources:
  - configmaps
  - pods
  - services
  - serviceaccounts
  verbs:
  - list
  - delete
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - roles
  - rolebindings
  verbs:
  - list
  - delete
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaimtemplates
  verbs:
  - list
  - delete
- apiGroups:
  - monitoring.coreos.com
  resources:
  - servicemonitors
  verbs:
  - list
  - delete
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - list
  - delete
