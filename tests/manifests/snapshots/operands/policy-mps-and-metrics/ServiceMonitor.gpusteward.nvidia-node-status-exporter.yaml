apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: nvidia-node-status-exporter
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: node-status-exporter
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ServiceMonitor/nvidia-node-status-exporter
spec:
  jobLabel: app
  selector:
    matchLabels:
      app: nvidia-node-status-exporter
      gpusteward.dev/operand: node-status-exporter
      gpusteward.dev/owner-kind: ClusterPolicy
  endpoints:
  - port: node-status
    path: /metrics
