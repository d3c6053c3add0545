# The permissions to hold and drain a node are in maintenance.yaml, and those for Jobs are in nodesetup.yaml.
- scope: cluster
  rules:
    - {apiGroups: [gpusteward.dev], resources: [plannedmaintenances], verbs: [list, watch, patch]}
    - {apiGroups: [gpusteward.dev], resources: [plannedmaintenances/status], verbs: [patch]}
