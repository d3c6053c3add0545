# Holding and draining a node is in maintenance.yaml, and its Jobs are in nodesetup.yaml.
- scope: cluster
  rules:
    - {apiGroups: [gpusteward.dev], resources: [plannedmaintenances], verbs: [list, watch, patch]}
    - {apiGroups: [gpusteward.dev], resources: [plannedmaintenances/status], verbs: [patch]}
