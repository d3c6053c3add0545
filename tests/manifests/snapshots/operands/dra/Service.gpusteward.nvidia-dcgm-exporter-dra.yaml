apiVersion: v1
kind: Service
metadata:
  name: nvidia-dcgm-exporter-dra
  namespace: gpusteward
  labels:
    app: nvidia-dcgm-exporter-dra
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: dcgm-exporter
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: Service/nvidia-dcgm-exporter-dra
spec:
  type: ClusterIP
  selector:
    app: nvidia-dcgm-exporter-dra
    gpusteward.dev/operand: dcgm-exporter
    gpusteward.dev/owner-kind: GPUCluster
  internalTrafficPolicy: Cluster
  ports:
  - name: gpu-metrics
    port: 9400
    targetPort: 9400
