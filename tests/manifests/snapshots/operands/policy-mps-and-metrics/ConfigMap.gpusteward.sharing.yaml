apiVersion: v1
kind: ConfigMap
metadata:
  name: sharing
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: config
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ConfigMap/sharing
data:
  mps: |-
    version: v1
    sharing: {mps: {resources: [{name: nvidia.com/gpu, replicas: 4}]}}
