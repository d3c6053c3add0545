apiVersion: v1
kind: Service
metadata:
  name: nvidia-dcgm-exporter
  namespace: gpusteward
  labels:
    app: nvidia-dcgm-exporter
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: dcgm-exporter
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: Service/nvidia-dcgm-exporter
spec:
  type: ClusterIP
  selector:
    app: nvidia-dcgm-exporter
    gpusteward.dev/operand: dcgm-exporter
    gpusteward.dev/owner-kind: ClusterPolicy
  internalTrafficPolicy: Cluster
  ports:
  - name: gpu-metrics
    port: 9400
    targetPort: 9400
