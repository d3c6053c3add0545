apiVersion: gpusteward.dev/v1alpha1
kind: ClusterPolicy
metadata:
  name: defaults
spec:
  driver:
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
    useNvidiaDriverCRD: false
    upgradePolicy:
      autoUpgrade: false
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
      configMapName: ''
    virtualTopology:
      config: ''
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
  toolkit:
    repository: nvcr.io/nvidia/k8s
    image: container-toolkit
    version: v1.20.0
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: true
    args: []
    hostNetwork: false
    installDir: /usr/local/nvidia
  validator:
    repository: nvcr.io/nvidia
    image: gpu-operator
    version: v26.7.0
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: true
    hostNetwork: false
    driver:
      env: []
    toolkit:
      env: []
    cuda:
      env: []
    plugin:
      env: []
    vfioPCI:
      env: []
    vgpuManager:
      env: []
    vgpuDevices:
      env: []
  devicePlugin:
    repository: nvcr.io/nvidia
    image: k8s-device-plugin
    version: v0.20.0
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: true
    args: []
    hostNetwork: false
    config:
      name: ''
      default: ''
    mps:
      root: /run/nvidia/mps
  gfd:
    repository: nvcr.io/nvidia
    image: k8s-device-plugin
    version: v0.20.0
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: true
    args: []
    hostNetwork: false
  dcgm:
    repository: nvcr.io/nvidia/cloud-native
    image: dcgm
    version: 4.6.0-1-ubuntu24.04
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: false
    args: []
    hostNetwork: false
  dcgmExporter:
    repository: nvcr.io/nvidia/k8s
    image: dcgm-exporter
    version: 4.6.0-4.8.3-distroless
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: true
    args: []
    hostNetwork: false
    config:
      name: ''
    enablePodLabels: false
    enablePodUID: false
    podLabelAllowlistRegex: []
    annotations: {}
    hostPID: false
    hpcJobMapping:
      enabled: false
      directory: /var/lib/dcgm-exporter/job-mapping
    service:
      type: ClusterIP
      internalTrafficPolicy: Cluster
    serviceMonitor:
      enabled: true
      interval: 15s
      scrapeTimeout: 10s
      honorLabels: false
      additionalLabels: {}
      relabelings: []
  migManager:
    repository: nvcr.io/nvidia/cloud-native
    image: k8s-mig-manager
    version: v0.15.0
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: true
    args: []
    hostNetwork: false
    gpuClientsConfig:
      name: ''
  mig:
    strategy: single
  cdi:
    enabled: true
    nriPluginEnabled: false
  operator:
    runtimeClass: nvidia
  daemonsets:
    labels: {}
    annotations: {}
    tolerations:
    - key: nvidia.com/gpu
      operator: Exists
      effect: NoSchedule
    priorityClassName: system-node-critical
    updateStrategy: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  hostPaths:
    rootFS: /
    driverInstallDir: /run/nvidia/driver
    kubeletRootDir: /var/lib/kubelet
  sandboxWorkloads:
    enabled: false
    defaultWorkload: container
    mode: kubevirt
  vfioManager:
    repository: nvcr.io/nvidia/cloud-native
    image: k8s-driver-manager
    version: v0.12.0
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: false
    args: []
    hostNetwork: false
    driverManager:
      repository: nvcr.io/nvidia/cloud-native
      image: k8s-driver-manager
      version: v0.12.0
      imagePullPolicy: IfNotPresent
      imagePullSecrets: []
      env: []
  vgpuManager:
    repository: ''
    image: vgpu-manager
    version: ''
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: false
    args: []
    hostNetwork: false
    driverManager:
      repository: nvcr.io/nvidia/cloud-native
      image: k8s-driver-manager
      version: v0.12.0
      imagePullPolicy: IfNotPresent
      imagePullSecrets: []
      env: []
    kernelModuleConfig:
      name: ''
  vgpuDeviceManager:
    repository: nvcr.io/nvidia/cloud-native
    image: vgpu-device-manager
    version: v0.5.0
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: false
    args: []
    hostNetwork: false
    config:
      name: ''
      default: default
  sandboxDevicePlugin:
    repository: nvcr.io/nvidia
    image: kubevirt-gpu-device-plugin
    version: v1.6.0
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: false
    args: []
    hostNetwork: false
  kataSandboxDevicePlugin:
    repository: nvcr.io/nvidia/cloud-native
    image: nvidia-sandbox-device-plugin
    version: v0.0.5
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: false
    args: []
    hostNetwork: false
  ccManager:
    repository: nvcr.io/nvidia/cloud-native
    image: k8s-cc-manager
    version: v0.4.3
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: false
    args: []
    hostNetwork: false
    defaultMode: 'on'
  nodeStatusExporter:
    repository: nvcr.io/nvidia
    image: gpu-operator
    version: v26.7.0
    imagePullPolicy: IfNotPresent
    imagePullSecrets: []
    env: []
    enabled: false
    args: []
    hostNetwork: false
  configMaps: {}
  takeOverNodes: false
