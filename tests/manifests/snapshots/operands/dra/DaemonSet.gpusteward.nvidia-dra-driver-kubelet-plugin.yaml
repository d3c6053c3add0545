apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-dra-driver-kubelet-plugin
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-dra-driver-kubelet-plugin
    gpusteward.dev/operand: dra-plugin
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-dra-driver-kubelet-plugin
spec:
  selector:
    matchLabels:
      app: nvidia-dra-driver-kubelet-plugin
      gpusteward.dev/operand: dra-plugin
      gpusteward.dev/owner-kind: GPUCluster
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 100%
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-dra-driver-kubelet-plugin
        gpusteward.dev/operand: dra-plugin
        gpusteward.dev/owner-kind: GPUCluster
    spec:
      serviceAccountName: nvidia-dra-driver-kubelet-plugin
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.dra-driver: 'true'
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
          value: /driver-root
        - name: DRIVER_VALIDATION_SKIP_GPU_INIT
          value: 'true'
        - name: DISABLE_DEV_CHAR_SYMLINK_CREATION
          value: 'true'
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
          mountPath: /driver-root
          mountPropagation: HostToContainer
        - name: validations
          mountPath: /run/nvidia/validations
          mountPropagation: Bidirectional
      containers:
      - name: gpus
        image: nvcr.io/nvidia/dra-driver-nvidia-gpu:v0.5.0
        imagePullPolicy: IfNotPresent
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: NVIDIA_VISIBLE_DEVICES
          value: void
        - name: CDI_ROOT
          value: /var/run/cdi
        - name: NVIDIA_MIG_CONFIG_DEVICES
          value: all
        - name: KUBELET_REGISTRAR_DIRECTORY_PATH
          value: /var/lib/kubelet/plugins_registry
        - name: KUBELET_PLUGINS_DIRECTORY_PATH
          value: /var/lib/kubelet/plugins
        - name: HTTP_ENDPOINT
          value: :8080
        - name: METRICS_PATH
          value: /metrics
        - name: HEALTHCHECK_PORT
          value: "51516"
        - name: IMAGE_NAME
          value: nvcr.io/nvidia/dra-driver-nvidia-gpu:v0.5.0
        - name: HOST_ROOT
          value: /host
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
          exec "$@"
        - start-dra-plugin
        args:
        - gpu-kubelet-plugin
        - -v
        - "4"
        startupProbe:
          grpc:
            port: 51516
            service: liveness
          periodSeconds: 1
          timeoutSeconds: 10
          failureThreshold: 600
        livenessProbe:
          grpc:
            port: 51516
            service: liveness
          periodSeconds: 30
          timeoutSeconds: 10
          failureThreshold: 3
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
          readOnly: true
        - name: plugins-registry
          mountPath: /var/lib/kubelet/plugins_registry
        - name: plugins
          mountPath: /var/lib/kubelet/plugins
          mountPropagation: Bidirectional
        - name: cdi
          mountPath: /var/run/cdi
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
      - name: plugins-registry
        hostPath:
          path: /var/lib/kubelet/plugins_registry
      - name: plugins
        hostPath:
          path: /var/lib/kubelet/plugins
      - name: cdi
        hostPath:
          path: /var/run/cdi
          type: DirectoryOrCreate
