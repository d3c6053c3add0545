# Resources of the kinds that `import` converts.
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
  creationTimestamp: "2026-01-05T09:00:00Z"
  labels: {team: platform}
spec:
  driver:
    enabled: true
    repository: registry.example.com/gpu
    image: driver
    version: "580.65.06"
    env:
      - {name: NOTE, value: text}
    upgradePolicy: {autoUpgrade: true}
  daemonsets:
    tolerations:
      - {operator: Exists}
status: {state: ready}
---
apiVersion: nvidia.com/v1alpha1
kind: NVIDIADriver
metadata: {name: gold}
spec:
  driverType: gpu
  nodeSelector: {pool: gold}
---
apiVersion: intel.com/v1alpha1
kind: GPURecoveryPlan
metadata: {name: intel}
spec:
  deviceId: "0xe211"
  approvals:
    - {id: always, persistent: true, selector: {recoveryType: sbr}}
