# For helm-controller 1.4 or later.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: gpusteward-crds
  namespace: flux-system
spec:
  interval: 10m
  chart:
    spec:
      chart: gpusteward-crds
      version: 0.3.0
      sourceRef: {kind: HelmRepository, name: gpusteward}
  # Flux uninstalls the release when one of these three changes. If you have a release, keep the ones that it has.
  releaseName: gpusteward-crds
  targetNamespace: gpusteward
  storageNamespace: gpusteward
  install:
    strategy: {name: RetryOnFailure}
  upgrade:
    # A rollback would put an older schema over a newer one, which the guard refuses.
    strategy: {name: RetryOnFailure}
