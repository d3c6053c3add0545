apiVersion: v1
kind: Service
metadata:
  name: nvidia-dcgm
  namespace: gpusteward
  labels:
    app: nvidia-dcgm
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: dcgm
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: Service/nvidia-dcgm
spec:
  selector:
    app: nvidia-dcgm
    gpusteward.dev/operand: dcgm
    gpusteward.dev/owner-kind: ClusterPolicy
  internalTrafficPolicy: Local
  ports:
  - name: dcgm
    port: 5555
    targetPort: 5555
