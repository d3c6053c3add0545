apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-operator-validator
  namespace: gpusteward
  labels:
    team: ml
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-operator-validator
    gpusteward.dev/operand: validator
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    example.com/contact: ml@example.com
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
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        team: ml
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-operator-validator
        gpusteward.dev/operand: validator
        gpusteward.dev/owner-kind: ClusterPolicy
      annotations:
        example.com/contact: ml@example.com
    spec:
      serviceAccountName: nvidia-operator-validator
      priorityClassName: gpu-critical
      tolerations:
      - operator: Exists
      imagePullSecrets:
      - name: registry
      nodeSelector:
        nvidia.com/gpu.deploy.operator-validator: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      runtimeClassName: gpu
      initContainers:
      - name: driver-validation
        image: registry.example:5000/validator:v1
        imagePullPolicy: Always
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
          value: /rootfs
        - name: DRIVER_INSTALL_DIR
          value: /home/kubernetes/bin/nvidia
        - name: DRIVER_INSTALL_DIR_CTR_PATH
          value: /home/kubernetes/bin/nvidia
        - name: LOG_LEVEL
          value: debug
        resources:
          requests:
            cpu: 4000m
          limits:
            memory: 8192Mi
        securityContext:
          privileged: true
          runAsUser: 0
          seLinuxOptions:
            level: s0
        command:
        - nvidia-validator
        volumeMounts:
        - name: host-root
          mountPath: /host
          mountPropagation: HostToContainer
          readOnly: true
        - name: driver-root
          mountPath: /home/kubernetes/bin/nvidia
          mountPropagation: HostToContainer
        - name: validations
          mountPath: /run/nvidia/validations
          mountPropagation: Bidirectional
        - name: host-dev-char
          mountPath: /host-dev-char
      - name: toolkit-validation
        image: registry.example:5000/validator:v1
        imagePullPolicy: Always
        env:
        - name: COMPONENT
          value: toolkit
        - name: WITH_WAIT
          value: 'false'
        - name: NVIDIA_VISIBLE_DEVICES
          value: all
        - name: LOG_LEVEL
          value: debug
        resources:
          requests:
            cpu: 4000m
          limits:
            memory: 8192Mi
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
        image: registry.example:5000/validator:v1
        imagePullPolicy: Always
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
          value: registry.example:5000/validator:v1
        - name: VALIDATOR_IMAGE_PULL_POLICY
          value: Always
        - name: VALIDATOR_IMAGE_PULL_SECRETS
          value: registry
        - name: VALIDATOR_RUNTIME_CLASS
          value: gpu
        - name: LOG_LEVEL
          value: debug
        - name: WITH_WORKLOAD
          value: 'false'
        resources:
          requests:
            cpu: 4000m
          limits:
            memory: 8192Mi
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
        image: registry.example:5000/validator:v1
        imagePullPolicy: Always
        env:
        - name: LOG_LEVEL
          value: debug
        resources:
          requests:
            cpu: 4000m
          limits:
            memory: 8192Mi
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
          path: /rootfs
      - name: driver-root
        hostPath:
          path: /home/kubernetes/bin/nvidia
          type: DirectoryOrCreate
      - name: validations
        hostPath:
          path: /run/nvidia/validations
          type: DirectoryOrCreate
      - name: host-dev-char
        hostPath:
          path: /rootfs/dev/char
