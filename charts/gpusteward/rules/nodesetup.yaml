# The permissions to check a MIG layout, by reading the policy and its ConfigMaps, are in operands.yaml.
- scope: cluster
  rules:
    # `patch` is for the finalizer.
    - {apiGroups: [gpusteward.dev], resources: [nodesetups], verbs: [list, watch, patch]}
    - {apiGroups: [gpusteward.dev], resources: [nodesetups/status], verbs: [patch]}
    - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
- scope: operand
  rules:
    - {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, patch, delete]}
    - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
    # To learn why a Job gets no pod.
    - {apiGroups: [""], resources: [events], verbs: [list]}
