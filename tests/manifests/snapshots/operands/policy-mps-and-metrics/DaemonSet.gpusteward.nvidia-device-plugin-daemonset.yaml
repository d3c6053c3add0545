apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-device-plugin-daemonset
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-device-plugin-daemonset
    gpusteward.dev/operand: device-plugin
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-device-plugin-daemonset
spec:
  selector:
    matchLabels:
      app: nvidia-device-plugin-daemonset
      gpusteward.dev/operand: device-plugin
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-device-plugin-daemonset
        gpusteward.dev/operand: device-plugin
        gpusteward.dev/owner-kind: ClusterPolicy
      annotations:
        gpusteward.dev/config-digest: 35a9f75f52971918
    spec:
      serviceAccountName: nvidia-device-plugin
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.device-plugin: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      runtimeClassName: nvidia
      shareProcessNamespace: true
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
      - name: nvidia-device-plugin
        image: nvcr.io/nvidia/k8s-device-plugin:v0.20.0
        imagePullPolicy: IfNotPresent
        env:
        - name: PASS_DEVICE_SPECS
          value: 'true'
        - name: FAIL_ON_INIT_ERROR
          value: 'true'
        - name: DEVICE_ID_STRATEGY
          value: uuid
        - name: DEVICE_LIST_STRATEGY
          value: cdi-annotations,cdi-cri
        - name: NVIDIA_VISIBLE_DEVICES
          value: all
        - name: NVIDIA_DRIVER_CAPABILITIES
          value: all
        - name: MPS_ROOT
          value: /data/mps
        - name: MIG_STRATEGY
          value: single
        - name: NVIDIA_MIG_MONITOR_DEVICES
          value: all
        - name: CONFIG_FILE
          value: /config/config.yaml
        - name: CDI_ENABLED
          value: 'true'
        - name: CDI_ANNOTATION_PREFIX
          value: cdi.k8s.io/
        - name: NVIDIA_CDI_HOOK_PATH
          value: /usr/local/nvidia/toolkit/nvidia-cdi-hook
        securityContext:
          privileged: true
        command:
        - sh
        - -c
        - |
          until [ -e /run/nvidia/validations/driver-ready ]; do
            echo "waiting for the driver"
            sleep 5
          done
          set -a
          . /run/nvidia/validations/driver-ready
          if [ -d /sys/module/gdrdrv ]; then : "${GDRCOPY_ENABLED:=true}"; fi
          if [ -d /sys/module/nvidia_fs ]; then : "${GDS_ENABLED:=true}" "${MOFED_ENABLED:=true}"; fi
          exec nvidia-device-plugin "$@"
        - start-device-plugin
        volumeMounts:
        - name: host-root
          mountPath: /host
          mountPropagation: HostToContainer
          readOnly: true
        - name: driver-root
          mountPath: /driver-root
          mountPropagation: HostToContainer
        - name: validations
          mountPath: /run/nvidia/validations
        - name: device-plugins
          mountPath: /var/lib/kubelet/device-plugins
        - name: cdi
          mountPath: /var/run/cdi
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
          value: nvidia-device-plugin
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
      - name: host-root
        hostPath:
          path: /
      - name: driver-root
        hostPath:
          path: /run/nvidia/driver
          type: DirectoryOrCreate
      - name: validations
        hostPath:
          path: /run/nvidia/validations
          type: DirectoryOrCreate
      - name: device-plugins
        hostPath:
          path: /var/lib/kubelet/device-plugins
      - name: cdi
        hostPath:
          path: /var/run/cdi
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
