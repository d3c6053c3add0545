# An apply that creates an object needs `create` as well as `patch`.
- scope: cluster
  rules:
    - apiGroups: [gpusteward.dev]
      resources: [clusterpolicies, gpuclusters, nvidiadrivers]
      verbs: [list, watch, patch]
    - apiGroups: [gpusteward.dev]
      resources: [clusterpolicies/status, gpuclusters/status, nvidiadrivers/status]
      verbs: [patch]
    - {apiGroups: [nvidia.com], resources: [clusterpolicies, gpuclusters], verbs: [list, watch]}
    - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
    - apiGroups: [rbac.authorization.k8s.io]
      resources: [clusterroles, clusterrolebindings]
      verbs: [list, watch, create, patch, delete]
    - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch, create, patch, delete]}
    - {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list, watch, create, patch, delete]}
    # To keep the DRA plugin on a node while a claim is allocated there.
    - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
    # To see whether NVIDIA's CRDs for compute domains exist.
    - {apiGroups: [resource.nvidia.com], resources: [computedomains, computedomaincliques], verbs: [list, watch]}
    # To see whether the operands may claim GPUs with admin access, and whether another namespace that had operands still exists.
    - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
- scope: operand
  rules:
    - {apiGroups: [apps], resources: [daemonsets, deployments], verbs: [list, watch, create, patch, delete]}
    - {apiGroups: [""], resources: [configmaps, services, serviceaccounts], verbs: [list, watch, create, patch, delete]}
    - apiGroups: [rbac.authorization.k8s.io]
      resources: [roles, rolebindings]
      verbs: [list, watch, create, patch, delete]
    - {apiGroups: [resource.k8s.io], resources: [resourceclaimtemplates], verbs: [list, watch, create, patch, delete]}
    - {apiGroups: [monitoring.coreos.com], resources: [servicemonitors], verbs: [list, watch, create, patch, delete]}
    # To say why a pod is stuck, and to remove a driver pod that has no DaemonSet.
    - {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
    - {apiGroups: [""], resources: [events], verbs: [list]}

# To leave a resource's cleanup to the pre-delete hook, which Argo CD may not wait for.
- scope: release
  rules:
    - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}

# The controller has the remaining permissions only in order to grant them to the operands. An account may grant what
# it has itself, so it needs neither `escalate` nor `bind`. A test keeps these equal to the roles in the templates.
- scope: cluster
  onlyToGrant: true
  rules:
    - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, update, patch]}
    - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch]}
    - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
    - {apiGroups: [apps], resources: [daemonsets], verbs: [get]}
    - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, list, watch]}
    - apiGroups: [resource.k8s.io]
      resources: [resourceslices, resourceclaimtemplates]
      verbs: [get, list, watch, create, update, delete]
    - apiGroups: [resource.nvidia.com]
      resources: [computedomains, computedomains/status]
      verbs: [get, list, watch, update, patch]
    - apiGroups: [resource.nvidia.com]
      resources: [computedomaincliques]
      verbs: [get, list, watch, create, update, patch]
- scope: operand
  onlyToGrant: true
  rules:
    - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, update, patch, delete]}
    - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, update, patch]}
    - apiGroups: [apps]
      resources: [daemonsets, deployments]
      verbs: [get, list, watch, create, update, patch, delete]
    - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeatures], verbs: [get, list, watch, create, update]}
    - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, list, watch]}
    - {apiGroups: [resource.nvidia.com], resources: [computedomaincliques], verbs: [get, list, watch, update]}
