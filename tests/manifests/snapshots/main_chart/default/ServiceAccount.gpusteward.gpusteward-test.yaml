apiVersion: v1
kind: ServiceAccount
metadata:
  name: gpusteward-test
  namespace: gpusteward
  labels:
    app.kubernetes.io/component: test
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
