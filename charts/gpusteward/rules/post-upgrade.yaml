# To see whether the release's specs are accepted. The other kinds are read for labeling and recovery.
- scope: cluster
  rules:
    - {apiGroups: [gpusteward.dev], resources: [nodesetups], verbs: [list]}
    # To delete a resource that an earlier installer has left behind.
    - {apiGroups: [gpusteward.dev], resources: [clusterpolicies, gpuclusters, nvidiadrivers, nodesetups], verbs: [delete]}
# The hook's own ServiceAccount shows which installer created it.
- scope: release
  rules:
    - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [{{ include "gpusteward.name" . }}-post-upgrade], verbs: [get]}
