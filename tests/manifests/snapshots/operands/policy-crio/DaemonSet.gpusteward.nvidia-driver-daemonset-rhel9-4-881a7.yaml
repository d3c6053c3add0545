apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-driver-daemonset-rhel9-4-881a7
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-driver-daemonset
    app.kubernetes.io/component: nvidia-driver
    gpusteward.dev/os-id: rhel
    gpusteward.dev/os-version: "9.4"
    gpusteward.dev/operand: driver
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-driver-daemonset-rhel9-4-881a7
spec:
  selector:
    matchLabels:
      app: nvidia-driver-daemonset
      app.kubernetes.io/component: nvidia-driver
      gpusteward.dev/os-id: rhel
      gpusteward.dev/os-version: "9.4"
      gpusteward.dev/operand: driver
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: OnDelete
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-driver-daemonset
        app.kubernetes.io/component: nvidia-driver
        gpusteward.dev/os-id: rhel
        gpusteward.dev/os-version: "9.4"
        gpusteward.dev/operand: driver
        gpusteward.dev/owner-kind: ClusterPolicy
    spec:
      serviceAccountName: nvidia-driver
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      hostPID: true
      nodeSelector:
        nvidia.com/gpu.deploy.driver: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: feature.node.kubernetes.io/system-os_release.ID
                operator: In
                values:
                - rhel
              - key: feature.node.kubernetes.io/system-os_release.VERSION_ID
                operator: In
                values:
                - "9.4"
            - matchExpressions:
              - key: feature.node.kubernetes.io/system-os_release.ID
                operator: DoesNotExist
            - matchExpressions:
              - key: feature.node.kubernetes.io/system-os_release.VERSION_ID
                operator: DoesNotExist
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels:
                app.kubernetes.io/component: nvidia-driver
      initContainers:
      - name: os-check
        image: nvcr.io/nvidia/cloud-native/k8s-driver-manager:v0.12.0
        imagePullPolicy: IfNotPresent
        env:
        - name: EXPECTED_OS
          value: rhel 9.4
        - name: NVIDIA_VISIBLE_DEVICES
          value: void
        securityContext:
          privileged: true
        command:
        - sh
        - -c
        - |
          [ "$SKIP_OS_CHECK" = true ] && exit 0
          . /host-etc/os-release
          [ "$ID $VERSION_ID" = "$EXPECTED_OS" ] && exit 0
          echo "this driver is for $EXPECTED_OS, but the node runs $ID $VERSION_ID; check node feature discovery"
          exit 1
        - check-os
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - name: os-release
          mountPath: /host-etc/os-release
          readOnly: true
      - name: k8s-driver-manager
        image: nvcr.io/nvidia/cloud-native/k8s-driver-manager:v0.12.0
        imagePullPolicy: IfNotPresent
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: OPERATOR_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: DRIVER_CONFIG_DIGEST
          value: 97a4809a26ca3165
        - name: NVIDIA_VISIBLE_DEVICES
          value: void
        - name: ENABLE_GPU_POD_EVICTION
          value: 'true'
        - name: ENABLE_AUTO_DRAIN
          value: 'false'
        - name: DRAIN_USE_FORCE
          value: 'false'
        - name: DRAIN_DELETE_EMPTYDIR_DATA
          value: 'false'
        - name: DRAIN_POD_SELECTOR_LABEL
          value: ''
        - name: DRAIN_TIMEOUT_SECONDS
          value: 0s
        securityContext:
          privileged: true
        command:
        - driver-manager
        - uninstall_driver
        volumeMounts:
        - name: run-nvidia
          mountPath: /run/nvidia
          mountPropagation: Bidirectional
        - name: host-root
          mountPath: /host
          readOnly: true
          mountPropagation: HostToContainer
        - name: sys
          mountPath: /sys
        - name: mellanox
          mountPath: /run/mellanox/drivers
          mountPropagation: HostToContainer
      containers:
      - name: nvidia-driver-ctr
        image: nvcr.io/nvidia/driver:595.91.07-rhel9
        imagePullPolicy: IfNotPresent
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: NODE_IP
          valueFrom:
            fieldRef:
              fieldPath: status.hostIP
        - name: KERNEL_MODULE_TYPE
          value: auto
        - name: DRIVER_CONFIG_DIGEST
          value: 97a4809a26ca3165
        securityContext:
          privileged: true
          seLinuxOptions:
            level: s0
        command:
        - nvidia-driver
        args:
        - init
        startupProbe:
          exec:
            command:
            - sh
            - -c
            - |
              set -e
              files=/run/nvidia/validations
              fail() { echo "$1; see the log of nvidia-driver-ctr"; exit 1; }
              [ -e /sys/module/nvidia/refcnt ] || fail "the kernel module is not loaded"
              daemons=$files/.driver-daemons-status
              [ ! -e $daemons ] || grep -qx Ready $daemons || fail "the driver's daemons are not ready"
              nvidia-smi
              mkdir -p $files
              printf 'GDRCOPY_ENABLED: %s\nGDS_ENABLED: %s\nGPU_DIRECT_RDMA_ENABLED: %s\n' \
                "${GDRCOPY_ENABLED:-false}" "${GDS_ENABLED:-false}" "${GPU_DIRECT_RDMA_ENABLED:-false}" > $files/.driver-ctr-ready.new
              mv $files/.driver-ctr-ready.new $files/.driver-ctr-ready
            - probe-driver
          initialDelaySeconds: 60
          periodSeconds: 10
          timeoutSeconds: 60
          failureThreshold: 120
        lifecycle:
          preStop:
            exec:
              command:
              - rm
              - -f
              - /run/nvidia/validations/.driver-ctr-ready
              - /run/nvidia/validations/.driver-daemons-status
        volumeMounts:
        - name: run-nvidia
          mountPath: /run/nvidia
          mountPropagation: Bidirectional
        - name: fabric-manager
          mountPath: /run/nvidia-fabricmanager
        - name: topologyd
          mountPath: /run/nvidia-topologyd
        - name: var-log
          mountPath: /var/log
        - name: dev-log
          mountPath: /dev/log
        - name: os-release
          mountPath: /host-etc/os-release
          readOnly: true
        - name: mellanox
          mountPath: /run/mellanox/drivers
          mountPropagation: HostToContainer
        - name: mellanox-source
          mountPath: /run/mellanox/drivers/usr/src
          mountPropagation: HostToContainer
        - name: system-devices
          mountPath: /sys/devices/system
        - name: firmware-path
          mountPath: /sys/module/firmware_class/parameters/path
        - name: firmware
          mountPath: /lib/firmware
      volumes:
      - name: run-nvidia
        hostPath:
          path: /run/nvidia
          type: DirectoryOrCreate
      - name: host-root
        hostPath:
          path: /
      - name: sys
        hostPath:
          path: /sys
      - name: fabric-manager
        hostPath:
          path: /run/nvidia-fabricmanager
          type: DirectoryOrCreate
      - name: topologyd
        hostPath:
          path: /run/nvidia-topologyd
          type: DirectoryOrCreate
      - name: var-log
        hostPath:
          path: /var/log
      - name: dev-log
        hostPath:
          path: /dev/log
      - name: os-release
        hostPath:
          path: /etc/os-release
      - name: mellanox
        hostPath:
          path: /run/mellanox/drivers
          type: DirectoryOrCreate
      - name: mellanox-source
        hostPath:
          path: /run/mellanox/drivers/usr/src
          type: DirectoryOrCreate
      - name: system-devices
        hostPath:
          path: /sys/devices/system
      - name: firmware-path
        hostPath:
          path: /sys/module/firmware_class/parameters/path
      - name: firmware
        hostPath:
          path: /run/nvidia/driver/lib/firmware
          type: DirectoryOrCreate
