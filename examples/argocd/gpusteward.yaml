apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: gpusteward
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "0"
  finalizers:
    - resources-finalizer.argocd.argoproj.io
    # Argo CD adds these two for the pre-delete hook, and a parent's self-heal would strip them if they were not listed.
    # Leave them out before Argo CD 3.3, which would never remove them.
    - pre-delete-finalizer.argocd.argoproj.io
    - pre-delete-finalizer.argocd.argoproj.io/cleanup
spec:
  project: default
  source:
    repoURL: registry.example.com/platform/charts
    chart: gpusteward
    targetRevision: 0.3.0
    helm:
      valuesObject:
        image:
          repository: registry.example.com/platform/gpusteward
        crds:
          enabled: false
  destination:
    server: https://kubernetes.default.svc
    namespace: gpusteward
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    # A sync fails until the CRDs Application has synced this version. Keep this short: every retry applies the same
    # values again, and a commit that fixes them waits for the last one.
    retry:
      limit: 3
      backoff: {duration: 5s, factor: 2, maxDuration: 40s}
    syncOptions:
      - ServerSideApply=true
      - CreateNamespace=true
    managedNamespaceMetadata:
      labels:
        # NVIDIA's node software, resets and setup Jobs are privileged.
        pod-security.kubernetes.io/enforce: privileged
