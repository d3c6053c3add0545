apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: nvidia-dcgm-exporter
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: dcgm-exporter
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: ServiceMonitor/nvidia-dcgm-exporter
spec:
  jobLabel: app
  selector:
    matchLabels:
      app: nvidia-dcgm-exporter
      gpusteward.dev/operand: dcgm-exporter
      gpusteward.dev/owner-kind: ClusterPolicy
  endpoints:
  - port: gpu-metrics
    path: /metrics
    interval: 15s
    scrapeTimeout: 10s
    honorLabels: false
    relabelings:
    - action: replace
      sourceLabels:
      - pod
      targetLabel: owner
