- scope: cluster
  rules:
    - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
    - {apiGroups: [gpusteward.dev], resources: [clusterpolicies, gpuclusters, nvidiadrivers], verbs: [list, watch]}
    - apiGroups: [gpusteward.dev]
      resources: [clusterpolicies/status, gpuclusters/status, nvidiadrivers/status]
      verbs: [patch]
    # To stop labeling while NVIDIA's operator is active.
    - {apiGroups: [nvidia.com], resources: [clusterpolicies, gpuclusters], verbs: [list, watch]}
    # To skip nodes that another GPU stack serves, and to keep our operands on a node whose GPUs are in use.
    - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
    - {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}
    - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch]}
    - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
# To find driver pods that belong to no DaemonSet.
- scope: operand
  rules:
    - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
