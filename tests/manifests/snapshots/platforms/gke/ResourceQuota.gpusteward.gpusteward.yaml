apiVersion: v1
kind: ResourceQuota
metadata:
  name: gpusteward
  namespace: gpusteward
  labels:
    app.kubernetes.io/component: configuration
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
spec:
  hard:
    pods: "100000"
  scopeSelector:
    matchExpressions:
    - scopeName: PriorityClass
      operator: In
      values:
      - system-node-critical
      - system-cluster-critical
