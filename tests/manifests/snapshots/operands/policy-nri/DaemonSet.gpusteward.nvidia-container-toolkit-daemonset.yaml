apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-container-toolkit-daemonset
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-container-toolkit-daemonset
    gpusteward.dev/operand: toolkit
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-container-toolkit-daemonset
spec:
  selector:
    matchLabels:
      app: nvidia-container-toolkit-daemonset
      gpusteward.dev/operand: toolkit
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-container-toolkit-daemonset
        gpusteward.dev/operand: toolkit
        gpusteward.dev/owner-kind: ClusterPolicy
    spec:
      serviceAccountName: nvidia-container-toolkit
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.container-toolkit: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      hostPID: true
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
      - name: nvidia-container-toolkit-ctr
        image: nvcr.io/nvidia/k8s/container-toolkit:v1.20.0
        imagePullPolicy: IfNotPresent
        env:
        - name: ROOT
          value: /usr/local/nvidia
        - name: RUNTIME
          value: containerd
        - name: NVIDIA_VISIBLE_DEVICES
          value: void
        - name: TOOLKIT_PID_FILE
          value: /run/nvidia/toolkit/toolkit.pid
        - name: NVIDIA_CONTAINER_RUNTIME_MODES_CDI_DEFAULT_KIND
          value: management.nvidia.com/gpu
        - name: NRI_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: ENABLE_NRI_PLUGIN
          value: 'true'
        - name: CONTAINERD_RUNTIME_CLASS
          value: nvidia
        - name: CRIO_CONFIG_MODE
          value: config
        - name: CDI_ENABLED
          value: 'true'
        - name: NVIDIA_CONTAINER_RUNTIME_MODE
          value: cdi
        - name: NVIDIA_RUNTIME_SET_AS_DEFAULT
          value: 'false'
        - name: NRI_SOCKET
          value: /runtime/nri-sock-dir/nri.sock
        securityContext:
          privileged: true
          seLinuxOptions:
            level: s0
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
          sleep 5
          exec nvidia-toolkit "$@"
        - start-toolkit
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
        - name: toolkit-run
          mountPath: /run/nvidia/toolkit
        - name: install-dir
          mountPath: /usr/local/nvidia
        - name: cdi
          mountPath: /var/run/cdi
        - name: oci-hooks
          mountPath: /usr/share/containers/oci/hooks.d
        - name: nri-socket
          mountPath: /runtime/nri-sock-dir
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
      - name: host-dev-char
        hostPath:
          path: /dev/char
      - name: toolkit-run
        hostPath:
          path: /run/nvidia/toolkit
          type: DirectoryOrCreate
      - name: install-dir
        hostPath:
          path: /usr/local/nvidia
      - name: cdi
        hostPath:
          path: /var/run/cdi
          type: DirectoryOrCreate
      - name: oci-hooks
        hostPath:
          path: /run/containers/oci/hooks.d
      - name: nri-socket
        hostPath:
          path: /var/run/nri
          type: DirectoryOrCreate
