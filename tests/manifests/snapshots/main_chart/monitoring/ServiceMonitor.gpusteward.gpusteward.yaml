apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: gpusteward
  namespace: gpusteward
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
    release: prometheus
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gpusteward
      app.kubernetes.io/instance: gpusteward
      app.kubernetes.io/component: controller
  endpoints:
  - port: http
    path: /metrics
