apiVersion: gpusteward.dev/v1alpha1
kind: NodeSetup
metadata:
  name: base
  labels:
    app.kubernetes.io/component: configuration
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
  annotations:
    argocd.argoproj.io/sync-wave: "1"
    gpusteward.dev/made-as: NodeSetup/base
spec:
  nodeSelector:
    pool: gpu
  packages:
  - image: registry.example.com:5000/check
    name: check
    version: "1.0.0"
  - command:
    - sh
    - -c
    - |-
      echo "{{ on }}: #1"
      chroot /host sysctl --system
    drain: true
    env:
    - name: MODE
      value: 'no'
    image: registry.example.com/tuning:stable
    name: tuning
    privileged: true
    resources:
      requests:
        cpu: 4000m
        memory: 8192Mi
    timeoutSeconds: 600
    uninstall:
      command:
      - /undo
    version: "2"
  runtimeRequired: true
