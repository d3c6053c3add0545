apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-vgpu-manager-daemonset-ubuntu24-04-9f6f8
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-vgpu-manager-daemonset
    app.kubernetes.io/component: nvidia-vgpu-manager
    gpusteward.dev/os-id: ubuntu
    gpusteward.dev/os-version: "24.04"
    gpusteward.dev/operand: vgpu-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-vgpu-manager-daemonset-ubuntu24-04-9f6f8
spec:
  selector:
    matchLabels:
      app: nvidia-vgpu-manager-daemonset
      app.kubernetes.io/component: nvidia-vgpu-manager
      gpusteward.dev/os-id: ubuntu
      gpusteward.dev/os-version: "24.04"
      gpusteward.dev/operand: vgpu-manager
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: OnDelete
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-vgpu-manager-daemonset
        app.kubernetes.io/component: nvidia-vgpu-manager
        gpusteward.dev/os-id: ubuntu
        gpusteward.dev/os-version: "24.04"
        gpusteward.dev/operand: vgpu-manager
        gpusteward.dev/owner-kind: ClusterPolicy
    spec:
      serviceAccountName: nvidia-vgpu-manager
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.vgpu-manager: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      hostPID: true
      hostIPC: true
      terminationGracePeriodSeconds: 120
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: feature.node.kubernetes.io/system-os_release.ID
                operator: In
                values:
                - ubuntu
              - key: feature.node.kubernetes.io/system-os_release.VERSION_ID
                operator: In
                values:
                - "24.04"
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
                app.kubernetes.io/component: nvidia-vgpu-manager
      initContainers:
      - name: os-check
        image: nvcr.io/nvidia/cloud-native/k8s-driver-manager:v0.12.0
        imagePullPolicy: IfNotPresent
        env:
        - name: EXPECTED_OS
          value: ubuntu 24.04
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
        - name: NVIDIA_VISIBLE_DEVICES
          value: void
        - name: ENABLE_GPU_POD_EVICTION
          value: 'false'
        - name: ENABLE_AUTO_DRAIN
          value: 'false'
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
      containers:
      - name: nvidia-vgpu-manager-ctr
        image: registry.example.com/vgpu-manager:580.1-ubuntu24.04
        imagePullPolicy: IfNotPresent
        securityContext:
          privileged: true
          seLinuxOptions:
            level: s0
        command:
        - nvidia-driver
        args:
        - init
        volumeMounts:
        - name: run-nvidia
          mountPath: /run/nvidia
          mountPropagation: Bidirectional
        - name: os-release
          mountPath: /host-etc/os-release
          readOnly: true
        - name: vfio
          mountPath: /dev/vfio
        - name: cgroup
          mountPath: /sys/fs/cgroup
        - name: var-log
          mountPath: /var/log
        - name: dev-log
          mountPath: /dev/log
        - name: firmware-path
          mountPath: /sys/module/firmware_class/parameters/path
        - name: firmware
          mountPath: /lib/firmware
        - name: module-config
          mountPath: /drivers/nvidia.conf
          subPath: nvidia.conf
          readOnly: true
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
      - name: os-release
        hostPath:
          path: /etc/os-release
      - name: vfio
        hostPath:
          path: /dev/vfio
      - name: cgroup
        hostPath:
          path: /sys/fs/cgroup
      - name: var-log
        hostPath:
          path: /var/log
      - name: dev-log
        hostPath:
          path: /dev/log
      - name: firmware-path
        hostPath:
          path: /sys/module/firmware_class/parameters/path
      - name: firmware
        hostPath:
          path: /run/nvidia/driver/lib/firmware
          type: DirectoryOrCreate
      - name: module-config
        configMap:
          name: modules
