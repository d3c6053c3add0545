apiVersion: v1
kind: ConfigMap
metadata:
  name: gpusteward-clusterpolicy
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: owner-link
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ConfigMap/gpusteward-clusterpolicy
