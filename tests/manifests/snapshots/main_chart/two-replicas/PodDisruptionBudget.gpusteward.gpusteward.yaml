apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gpusteward
  namespace: gpusteward
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: gpusteward
      app.kubernetes.io/instance: gpusteward
      app.kubernetes.io/component: controller
