apiVersion: v1
kind: ConfigMap
metadata:
  name: gpusteward-gpucluster
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: owner-link
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: ConfigMap/gpusteward-gpucluster
