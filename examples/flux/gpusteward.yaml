# For helm-controller 1.4 or later.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: gpusteward
  namespace: flux-system
spec:
  interval: 10m
  dependsOn:
    - name: gpusteward-crds
  chart:
    spec:
      chart: gpusteward
      version: 0.3.0
      sourceRef: {kind: HelmRepository, name: gpusteward}
  # Flux uninstalls the release when one of these three changes. If you have a release, keep the ones that it has.
  releaseName: gpusteward
  targetNamespace: gpusteward
  storageNamespace: gpusteward
  # Room for both hooks.
  timeout: 10m
  install:
    # Even if crds.enabled=false goes missing, Flux does not write the main chart's CRDs over the cluster's.
    crds: Skip
    # Remediation would uninstall between attempts.
    strategy: {name: RetryOnFailure}
  upgrade:
    crds: Skip
    strategy: {name: RetryOnFailure}
  values:
    image:
      repository: registry.example.com/platform/gpusteward
    crds:
      enabled: false
