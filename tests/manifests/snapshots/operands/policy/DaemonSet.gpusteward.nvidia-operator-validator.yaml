apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-operator-validator
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-operator-validator
    gpusteward.dev/operand: validator
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-operator-validator
spec:
  selector:
    matchLabels:
      app: nvidia-operator-validator
      gpusteward.dev/operand: validator
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-operator-validator
        gpusteward.dev/operand: validator
        gpusteward.dev/owner-kind: ClusterPolicy
    spec:
      serviceAccountName: nvidia-operator-validator
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.operator-validator: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      runtimeClassName: nvidia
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
      - name: toolkit-validation
        image: nvcr.io/nvidia/gpu-operator:v26.7.0
        imagePullPolicy: IfNotPresent
        env:
        - name: COMPONENT
          value: toolkit
        - name: WITH_WAIT
          value: 'false'
        - name: NVIDIA_VISIBLE_DEVICES
          value: all
        securityContext:
          privileged: true
          runAsUser: 0
        command:
        - nvidia-validator
        volumeMounts:
        - name: validations
          mountPath: /run/nvidia/validations
          mountPropagation: Bidirectional
      - name: cuda-validation
        image: nvcr.io/nvidia/gpu-operator:v26.7.0
        imagePullPolicy: IfNotPresent
        env:
        - name: COMPONENT
          value: cuda
        - name: WITH_WAIT
          value: 'false'
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: OPERATOR_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: VALIDATOR_IMAGE
          value: nvcr.io/nvidia/gpu-operator:v26.7.0
        - name: VALIDATOR_IMAGE_PULL_POLICY
          value: IfNotPresent
        - name: VALIDATOR_RUNTIME_CLASS
          value: nvidia
        securityContext:
          privileged: true
          runAsUser: 0
        command:
        - nvidia-validator
        volumeMounts:
        - name: validations
          mountPath: /run/nvidia/validations
          mountPropagation: Bidirectional
      - name: plugin-validation
        image: nvcr.io/nvidia/gpu-operator:v26.7.0
        imagePullPolicy: IfNotPresent
        env:
        - name: COMPONENT
          value: plugin
        - name: WITH_WAIT
          value: 'false'
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: OPERATOR_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: VALIDATOR_IMAGE
          value: nvcr.io/nvidia/gpu-operator:v26.7.0
        - name: VALIDATOR_IMAGE_PULL_POLICY
          value: IfNotPresent
        - name: VALIDATOR_RUNTIME_CLASS
          value: nvidia
        - name: WITH_WORKLOAD
          value: 'false'
        - name: MIG_STRATEGY
          value: single
        securityContext:
          privileged: true
          runAsUser: 0
        command:
        - nvidia-validator
        volumeMounts:
        - name: validations
          mountPath: /run/nvidia/validations
          mountPropagation: Bidirectional
      containers:
      - name: nvidia-operator-validator
        image: nvcr.io/nvidia/gpu-operator:v26.7.0
        imagePullPolicy: IfNotPresent
        securityContext:
          privileged: true
          runAsUser: 0
        command:
        - sh
        - -c
        - |
          trap 'exit 0' TERM
          echo "the node has passed"
          while true; do sleep 3600 & wait; done
        - idle
        lifecycle:
          preStop:
            exec:
              command:
              - sh
              - -c
              - rm -f /run/nvidia/validations/*-ready
        volumeMounts:
        - name: validations
          mountPath: /run/nvidia/validations
          mountPropagation: Bidirectional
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
