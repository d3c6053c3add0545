apiVersion: gpusteward.dev/v1alpha1
kind: NVIDIADriver
metadata:
  name: defaults
spec:
  repository: nvcr.io/nvidia
  image: driver
  version: "595.91.07"
  imagePullPolicy: IfNotPresent
  imagePullSecrets: []
  env: []
  enabled: true
  args: []
  hostNetwork: false
  kernelModuleType: auto
  usePrecompiled: false
  secretEnv: ''
  manager:
    repository: nvcr.io/nvidia/cloud-native
    image: k8s-driver-manager
    version: v0.12.0
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
  startupProbe:
    initialDelaySeconds: 60
    periodSeconds: 10
    timeoutSeconds: 60
    failureThreshold: 120
  rdma:
    enabled: false
    useHostMofed: false
  kernelModuleConfig:
    name: ''
  certConfig:
    name: ''
  licensingConfig:
    secretName: ''
    configMapName: ''
    nlsEnabled: true
  default: false
  nodeSelector: {}
  driverType: gpu
  upgradePolicy:
    autoUpgrade: true
    maxParallelUpgrades: 1
    maxUnavailable: 25%
    waitForCompletion:
      podSelector: ''
      timeoutSeconds: 0
    podDeletion:
      force: false
      deleteEmptyDir: false
      noticeSeconds: 0
      timeoutSeconds: 300
    drain:
      force: false
      deleteEmptyDir: false
      noticeSeconds: 0
      timeoutSeconds: 300
      enable: false
      podSelector: ''
    rollout:
      maintenanceWindows: []
      paused: false
  repoConfig:
    name: ''
  virtualTopologyConfig:
    name: ''
  gds:
    repository: nvcr.io/nvidia/cloud-native
    image: nvidia-fs
    version: "2.29.4"
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: false
  gdrcopy:
    repository: nvcr.io/nvidia/cloud-native
    image: gdrdrv
    version: v2.6
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: false
  labels: {}
  annotations: {}
  tolerations:
  - key: nvidia.com/gpu
    operator: Exists
    effect: NoSchedule
  priorityClassName: system-node-critical
