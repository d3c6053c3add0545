apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-device-plugin-mps-control-daemon
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-device-plugin-mps-control-daemon
    gpusteward.dev/operand: mps
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-device-plugin-mps-control-daemon
spec:
  selector:
    matchLabels:
      app: nvidia-device-plugin-mps-control-daemon
      gpusteward.dev/operand: mps
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: OnDelete
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-device-plugin-mps-control-daemon
        gpusteward.dev/operand: mps
        gpusteward.dev/owner-kind: ClusterPolicy
      annotations:
        gpusteward.dev/config-digest: 35a9f75f52971918
    spec:
      serviceAccountName: nvidia-device-plugin-mps-control-daemon
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.device-plugin: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
        nvidia.com/mps.capable: 'true'
      runtimeClassName: nvidia
      hostPID: true
      initContainers:
      - name: toolkit-wait
        image: nvcr.io/nvidia/gpu-operator:v26.7.0
        imagePullPolicy: IfNotPresent
        securityContext:
          privileged: true
          runAsUser: 0
        command:
        - sh
        - -c
        - |
          until [ -e /run/nvidia/validations/toolkit-ready ]; do
            echo "waiting for the container toolkit"
            sleep 5
          done
        - await-toolkit
        volumeMounts:
        - name: validations
          mountPath: /run/nvidia/validations
          mountPropagation: HostToContainer
      - name: mps-control-daemon-mounts
        image: nvcr.io/nvidia/k8s-device-plugin:v0.20.0
        imagePullPolicy: IfNotPresent
        securityContext:
          privileged: true
        command:
        - /usr/bin/mps-control-daemon
        - mount-shm
        volumeMounts:
        - name: mps
          mountPath: /mps
          mountPropagation: Bidirectional
      - name: config-manager-init
        image: nvcr.io/nvidia/k8s-device-plugin:v0.20.0
        imagePullPolicy: IfNotPresent
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: NODE_LABEL
          value: nvidia.com/device-plugin.config
        - name: CONFIG_FILE_SRCDIR
          value: /available-configs
        - name: CONFIG_FILE_DST
          value: /config/config.yaml
        - name: DEFAULT_CONFIG
          value: mps
        - name: FALLBACK_STRATEGIES
          value: empty
        - name: ONESHOT
          value: 'true'
        - name: SEND_SIGNAL
          value: 'false'
        securityContext:
          privileged: false
        command:
        - config-manager
        volumeMounts:
        - name: available-configs
          mountPath: /available-configs
        - name: config
          mountPath: /config
      containers:
      - name: mps-control-daemon-ctr
        image: nvcr.io/nvidia/k8s-device-plugin:v0.20.0
        imagePullPolicy: IfNotPresent
        env:
        - name: NVIDIA_VISIBLE_DEVICES
          value: all
        - name: NVIDIA_DRIVER_CAPABILITIES
          value: compute,utility
        - name: CONFIG_FILE
          value: /config/config.yaml
        - name: MIG_STRATEGY
          value: single
        - name: NVIDIA_MIG_MONITOR_DEVICES
          value: all
        securityContext:
          privileged: true
        command:
        - /usr/bin/mps-control-daemon
        volumeMounts:
        - name: mps
          mountPath: /mps
        - name: mps-shm
          mountPath: /dev/shm
        - name: available-configs
          mountPath: /available-configs
        - name: config
          mountPath: /config
      - name: config-manager
        image: nvcr.io/nvidia/k8s-device-plugin:v0.20.0
        imagePullPolicy: IfNotPresent
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: NODE_LABEL
          value: nvidia.com/device-plugin.config
        - name: CONFIG_FILE_SRCDIR
          value: /available-configs
        - name: CONFIG_FILE_DST
          value: /config/config.yaml
        - name: DEFAULT_CONFIG
          value: mps
        - name: FALLBACK_STRATEGIES
          value: empty
        - name: ONESHOT
          value: 'false'
        - name: SEND_SIGNAL
          value: 'true'
        - name: SIGNAL
          value: "1"
        - name: PROCESS_TO_SIGNAL
          value: /usr/bin/mps-control-daemon
        securityContext:
          privileged: true
        command:
        - config-manager
        volumeMounts:
        - name: available-configs
          mountPath: /available-configs
        - name: config
          mountPath: /config
      volumes:
      - name: validations
        hostPath:
          path: /run/nvidia/validations
          type: DirectoryOrCreate
      - name: mps
        hostPath:
          path: /data/mps
          type: DirectoryOrCreate
      - name: mps-shm
        hostPath:
          path: /data/mps/shm
      - name: available-configs
        configMap:
          name: sharing
      - name: config
        emptyDir: {}
