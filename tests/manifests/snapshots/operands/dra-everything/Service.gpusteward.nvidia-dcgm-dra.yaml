apiVersion: v1
kind: Service
metadata:
  name: nvidia-dcgm-dra
  namespace: gpusteward
  labels:
    app: nvidia-dcgm-dra
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: dcgm
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: Service/nvidia-dcgm-dra
spec:
  selector:
    app: nvidia-dcgm-dra
    gpusteward.dev/operand: dcgm
    gpusteward.dev/owner-kind: GPUCluster
  internalTrafficPolicy: Local
  ports:
  - name: dcgm
    port: 5555
    targetPort: 5555
