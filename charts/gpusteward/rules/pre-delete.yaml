{{- $name := include "gpusteward.name" . }}
- scope: release
  rules:
    # To stop the controller.
    - {apiGroups: [apps], resources: [deployments], resourceNames: [{{ $name }}], verbs: [list, patch]}
    - {apiGroups: [batch], resources: [cronjobs], resourceNames: [{{ $name }}], verbs: [list, patch]}
    - {apiGroups: [""], resources: [pods], verbs: [list]}
    - {apiGroups: [""], resources: [pods], resourceNames: [{{ $name }}-test], verbs: [delete]}
    # The Jobs of the CronJob and of the other hooks.
    - {apiGroups: [batch], resources: [jobs], verbs: [list, delete]}
    - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [gpusteward], verbs: [list, delete]}
    - {apiGroups: [""], resources: [configmaps], resourceNames: [gpusteward-ledger], verbs: [list, patch]}
    # Helm's record tells whether the release is being uninstalled.
    - {apiGroups: [""], resources: [secrets, configmaps], verbs: [list]}
