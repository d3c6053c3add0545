apiVersion: v1
kind: ConfigMap
metadata:
  name: gpusteward-nvidiadriver-blue
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: owner-link
    gpusteward.dev/owner-kind: NVIDIADriver
    gpusteward.dev/driver-pool: blue
  annotations:
    gpusteward.dev/made-as: ConfigMap/gpusteward-nvidiadriver-blue
