apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-sandbox-validator
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-sandbox-validator
    gpusteward.dev/operand: sandbox-validator
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-sandbox-validator
spec:
  selector:
    matchLabels:
      app: nvidia-sandbox-validator
      gpusteward.dev/operand: sandbox-validator
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-sandbox-validator
        gpusteward.dev/operand: sandbox-validator
        gpusteward.dev/owner-kind: ClusterPolicy
    spec:
      serviceAccountName: nvidia-sandbox-validator
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.sandbox-validator: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      initContainers:
      - name: cc-manager-validation
        image: nvcr.io/nvidia/gpu-operator:v26.7.0
        imagePullPolicy: IfNotPresent
        env:
        - name: COMPONENT
          value: cc-manager
        - name: WITH_WAIT
          value: 'true'
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: DEFAULT_GPU_WORKLOAD_CONFIG
          value: container
        securityContext:
          privileged: true
          runAsUser: 0
          seLinuxOptions:
            level: s0
        command:
        - nvidia-validator
        volumeMounts:
        - name: validations
          mountPath: /run/nvidia/validations
          mountPropagation: Bidirectional
      - name: vfio-pci-validation
        image: nvcr.io/nvidia/gpu-operator:v26.7.0
        imagePullPolicy: IfNotPresent
        env:
        - name: COMPONENT
          value: vfio-pci
        - name: WITH_WAIT
          value: 'true'
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: DEFAULT_GPU_WORKLOAD_CONFIG
          value: container
        securityContext:
          privileged: true
          runAsUser: 0
          seLinuxOptions:
            level: s0
        command:
        - nvidia-validator
        volumeMounts:
        - name: validations
          mountPath: /run/nvidia/validations
          mountPropagation: Bidirectional
        - name: host-root
          mountPath: /host
          mountPropagation: HostToContainer
          readOnly: true
        - name: driver-root
          mountPath: /run/nvidia/driver
          mountPropagation: HostToContainer
      - name: vgpu-manager-validation
        image: nvcr.io/nvidia/gpu-operator:v26.7.0
        imagePullPolicy: IfNotPresent
        env:
        - name: COMPONENT
          value: vgpu-manager
        - name: WITH_WAIT
          value: 'true'
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: DEFAULT_GPU_WORKLOAD_CONFIG
          value: container
        securityContext:
          privileged: true
          runAsUser: 0
          seLinuxOptions:
            level: s0
        command:
        - nvidia-validator
        volumeMounts:
        - name: validations
          mountPath: /run/nvidia/validations
          mountPropagation: Bidirectional
        - name: host-root
          mountPath: /host
          mountPropagation: HostToContainer
          readOnly: true
        - name: driver-root
          mountPath: /run/nvidia/driver
          mountPropagation: HostToContainer
      - name: vgpu-devices-validation
        image: nvcr.io/nvidia/gpu-operator:v26.7.0
        imagePullPolicy: IfNotPresent
        env:
        - name: COMPONENT
          value: vgpu-devices
        - name: WITH_WAIT
          value: 'true'
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: DEFAULT_GPU_WORKLOAD_CONFIG
          value: container
        securityContext:
          privileged: true
          runAsUser: 0
          seLinuxOptions:
            level: s0
        command:
        - nvidia-validator
        volumeMounts:
        - name: validations
          mountPath: /run/nvidia/validations
          mountPropagation: Bidirectional
      containers:
      - name: nvidia-sandbox-validator
        image: nvcr.io/nvidia/gpu-operator:v26.7.0
        imagePullPolicy: IfNotPresent
        securityContext:
          privileged: true
          runAsUser: 0
          seLinuxOptions:
            level: s0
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
              - cd /run/nvidia/validations && rm -f *-ready workload-type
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
