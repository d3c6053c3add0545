# Cluster-wide, so that a WorkloadRun outside rbac.namespaces gets a status that says why it does not start.
- scope: cluster
  rules:
    - {apiGroups: [gpusteward.dev], resources: [workloadruns], verbs: [list, watch]}
    - {apiGroups: [gpusteward.dev], resources: [workloadruns/status], verbs: [patch]}
- scope: workload
  rules:
    # For the annotation that keeps a restored WorkloadRun from running again.
    - {apiGroups: [gpusteward.dev], resources: [workloadruns], verbs: [patch]}
    - {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, patch, delete]}
    - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
    # Listed to learn why a probe fails, and never watched.
    - {apiGroups: [""], resources: [events], verbs: [list, create]}
    # To report why a WorkloadRun waits in a queue.
    - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list]}
    - {apiGroups: [scheduling.volcano.sh, scheduling.run.ai], resources: [podgroups], verbs: [list]}
