# The permissions to hold and drain a node are in maintenance.yaml.
- scope: cluster
  rules:
    - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
    - {apiGroups: [gpusteward.dev], resources: [clusterpolicies/status, nvidiadrivers/status], verbs: [patch]}
- scope: operand
  rules:
    # To recognize an outdated driver pod, and to replace it.
    - {apiGroups: [apps], resources: [daemonsets, controllerrevisions], verbs: [list, watch]}
    - {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
