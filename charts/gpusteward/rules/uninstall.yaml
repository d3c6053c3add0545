- scope: cluster
  rules:
    - {apiGroups: [""], resources: [nodes], verbs: [list, patch]}
    # To remove our conditions.
    - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
    # `patch` is for the finalizer.
    - apiGroups: [gpusteward.dev]
      resources: [clusterpolicies, gpuclusters, nvidiadrivers, gpurecoveryplans, nodesetups]
      verbs: [list, patch]
    - {apiGroups: [gpusteward.dev], resources: [plannedmaintenances], verbs: [list]}
    # If NVIDIA's operator is installed, the node labels are left in place for it.
    - {apiGroups: [nvidia.com], resources: [clusterpolicies, gpuclusters], verbs: [list]}
    - {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceslices], verbs: [list]}
    # To see which GPUs are in use.
    - {apiGroups: [""], resources: [pods], verbs: [list]}
    # To see whether deleting the Argo CD Application also deletes the release's objects.
    - {apiGroups: [argoproj.io], resources: [applications], verbs: [list]}
    # The operands.
    - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], verbs: [list, delete]}
    - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, delete]}
    - {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list, delete]}
- scope: operand
  rules:
    - {apiGroups: [apps], resources: [daemonsets, deployments], verbs: [list, delete]}
    # To restrict a DaemonSet to the nodes whose GPUs are in use.
    - {apiGroups: [apps], resources: [daemonsets], verbs: [patch]}
    - {apiGroups: [""], resources: [configmaps, pods, services, serviceaccounts], verbs: [list, delete]}
    - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [list, delete]}
    - {apiGroups: [resource.k8s.io], resources: [resourceclaimtemplates], verbs: [list, delete]}
    - {apiGroups: [monitoring.coreos.com], resources: [servicemonitors], verbs: [list, delete]}
    # The repair, setup and maintenance Jobs.
    - {apiGroups: [batch], resources: [jobs], verbs: [list, delete]}
