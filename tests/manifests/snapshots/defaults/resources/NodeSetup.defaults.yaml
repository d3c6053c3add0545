apiVersion: gpusteward.dev/v1alpha1
kind: NodeSetup
metadata:
  name: defaults
spec:
  nodeSelector: {}
  packages:
  - name: a
    image: example.invalid/a
    version: "1"
    env: []
    privileged: false
    drain: false
    reboot: false
    timeoutSeconds: 3600
  maxUnavailable: 1
  maxFailedNodes: 3
  runtimeRequired: false
  imagePullSecrets: []
  drain:
    force: false
    deleteEmptyDir: false
    noticeSeconds: 0
  rebootWith:
    timeoutSeconds: 1200
    image: docker.io/library/busybox:1.37.0
    pullPolicy: IfNotPresent
    command:
    - chroot
    - /host
    - reboot
  rollout:
    maintenanceWindows: []
    paused: false
