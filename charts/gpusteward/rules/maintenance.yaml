# For the ledger, a ConfigMap. RBAC cannot limit `create` to one name.
- scope: release
  rules:
    - {apiGroups: [""], resources: [configmaps], verbs: [create]}
    - {apiGroups: [""], resources: [configmaps], resourceNames: [gpusteward-ledger], verbs: [list, watch, patch]}
- scope: operand
  rules:
    - {apiGroups: [""], resources: [configmaps], resourceNames: [gpusteward-conventions], verbs: [list, watch]}
- scope: cluster
  rules:
    - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
    # For the standard maintenance conditions.
    - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
    # To give pods notice of their eviction.
    - {apiGroups: [""], resources: [events], verbs: [create]}
    # To drain a node, and to report what blocks the drain.
    - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
    - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
    - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
    - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
    # To tell whether a pod's runtime class gives it a GPU.
    - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch]}
