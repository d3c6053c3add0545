apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: gpusteward-crds
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  project: default
  source:
    repoURL: registry.example.com/platform/charts
    chart: gpusteward-crds
    targetRevision: 0.3.0
  destination:
    server: https://kubernetes.default.svc
    namespace: gpusteward
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - ServerSideApply=true
