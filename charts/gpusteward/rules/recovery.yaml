- scope: cluster
  rules:
    # `patch` is for the finalizer.
    - {apiGroups: [gpusteward.dev], resources: [gpurecoveryplans], verbs: [list, watch, patch]}
    - {apiGroups: [gpusteward.dev], resources: [gpurecoveryplans/status], verbs: [patch]}
    # Also to count the GPU nodes, for a percentage in maintenance.maxUnavailable.
    - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, watch]}
    # To tell whether only a person can have uncordoned a held node.
    - {apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [list]}
- scope: operand
  rules:
    - {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, patch, delete]}
    # To report why a Job cannot create its pod.
    - {apiGroups: [""], resources: [events], verbs: [list]}
