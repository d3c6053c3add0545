apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-mig-manager
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-mig-manager
    gpusteward.dev/operand: mig-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-mig-manager
spec:
  selector:
    matchLabels:
      app: nvidia-mig-manager
      gpusteward.dev/operand: mig-manager
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-mig-manager
        gpusteward.dev/operand: mig-manager
        gpusteward.dev/owner-kind: ClusterPolicy
    spec:
      serviceAccountName: nvidia-mig-manager
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.mig-manager: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      runtimeClassName: nvidia
      hostPID: true
      hostIPC: true
      initContainers:
      - name: driver-validation
        image: nvcr.io/nvidia/gpu-operator:v26.7.0
        imagePullPolicy: IfNotPresent
        env:
        - name: COMPONENT
          value: driver
        - name: WITH_WAIT
          value: 'true'
        - name: OPERATOR_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: HOST_ROOT
          value: /
        - name: DRIVER_INSTALL_DIR
          value: /run/nvidia/driver
        - name: DRIVER_INSTALL_DIR_CTR_PATH
          value: /run/nvidia/driver
        securityContext:
          privileged: true
          runAsUser: 0
          seLinuxOptions:
            level: s0
        command:
        - sh
        - -c
        - |
          set -e
          ready=/run/nvidia/validations/.driver-ctr-ready
          until [ -e $ready ]; do
            for folder in usr/bin usr/sbin bin sbin usr/lib/wsl/lib opt/bin; do
              if [ -s /host/$folder/nvidia-smi ] || [ -L /host/$folder/nvidia-smi ]; then exec nvidia-validator; fi
            done
            rm -f /run/nvidia/validations/driver-ready
            echo "waiting for the driver container"
            sleep 5
          done
          if grep -qx 'GDS_ENABLED: true' $ready; then COMPONENT=nvidia-fs nvidia-validator; fi
          if grep -qx 'GDRCOPY_ENABLED: true' $ready; then COMPONENT=gdrcopy nvidia-validator; fi
          if grep -qx 'GPU_DIRECT_RDMA_ENABLED: true' $ready; then COMPONENT=nvidia-peermem nvidia-validator; fi
          exec nvidia-validator
        - validate-driver
        volumeMounts:
        - name: host-root
          mountPath: /host
          mountPropagation: HostToContainer
          readOnly: true
        - name: driver-root
          mountPath: /run/nvidia/driver
          mountPropagation: HostToContainer
        - name: validations
          mountPath: /run/nvidia/validations
          mountPropagation: Bidirectional
        - name: host-dev-char
          mountPath: /host-dev-char
      containers:
      - name: nvidia-mig-manager
        image: nvcr.io/nvidia/cloud-native/k8s-mig-manager:v0.15.0
        imagePullPolicy: IfNotPresent
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: DEFAULT_GPU_CLIENTS_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: GPU_CLIENTS_FILE
          value: /gpu-clients/clients.yaml
        - name: DEFAULT_CONFIG_FILE
          value: /mig-parted-config/config.yaml
        - name: CDI_ENABLED
          value: 'true'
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
          WITH_SHUTDOWN_HOST_GPU_CLIENTS=$IS_HOST_DRIVER
          exec nvidia-mig-manager "$@"
        - start-mig-manager
        volumeMounts:
        - name: host-root
          mountPath: /host
          mountPropagation: HostToContainer
        - name: driver-root
          mountPath: /driver-root
          mountPropagation: HostToContainer
        - name: validations
          mountPath: /run/nvidia/validations
        - name: sys
          mountPath: /sys
        - name: cdi
          mountPath: /var/run/cdi
        - name: gpu-clients
          mountPath: /gpu-clients
        - name: layouts
          mountPath: /mig-parted-config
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
      - name: sys
        hostPath:
          path: /sys
      - name: cdi
        hostPath:
          path: /var/run/cdi
          type: DirectoryOrCreate
      - name: gpu-clients
        configMap:
          name: nvidia-mig-manager-gpu-clients
      - name: host-dev-char
        hostPath:
          path: /dev/char
      - name: layouts
        configMap:
          name: nvidia-mig-manager-fallback
