apiVersion: v1
kind: ConfigMap
metadata:
  name: gpusteward-conventions
  namespace: gpusteward
  labels:
    app.kubernetes.io/component: configuration
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
data:
  conventions.yaml: |-
    tolerations:
    - effect: NoSchedule
      key: gpusteward.dev/runtime-required
      operator: Exists
