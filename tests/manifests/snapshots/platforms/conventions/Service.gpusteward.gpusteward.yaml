apiVersion: v1
kind: Service
metadata:
  name: gpusteward
  namespace: gpusteward
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
    team: platform
  annotations:
    owner: platform@example.com
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: gpusteward
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/component: controller
  ports:
  - name: http
    port: 8080
    targetPort: http
