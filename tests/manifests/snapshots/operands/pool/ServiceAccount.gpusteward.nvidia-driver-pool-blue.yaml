apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-driver-pool-blue
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: driver
    gpusteward.dev/owner-kind: NVIDIADriver
    gpusteward.dev/driver-pool: blue
  annotations:
    gpusteward.dev/made-as: ServiceAccount/nvidia-driver-pool-blue
