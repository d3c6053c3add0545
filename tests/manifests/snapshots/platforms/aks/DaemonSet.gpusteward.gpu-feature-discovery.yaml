apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpu-feature-discovery
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: gpu-feature-discovery
    gpusteward.dev/operand: gfd
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/gpu-feature-discovery
spec:
  selector:
    matchLabels:
      app: gpu-feature-discovery
      gpusteward.dev/operand: gfd
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: gpu-feature-discovery
        gpusteward.dev/operand: gfd
        gpusteward.dev/owner-kind: ClusterPolicy
    spec:
      serviceAccountName: nvidia-gpu-feature-discovery
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.gpu-feature-discovery: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      runtimeClassName: nvidia-container-runtime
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
      containers:
      - name: gpu-feature-discovery
        image: nvcr.io/nvidia/k8s-device-plugin:v0.20.0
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
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: GFD_SLEEP_INTERVAL
          value: 60s
        - name: GFD_FAIL_ON_INIT_ERROR
          value: 'true'
        - name: MIG_STRATEGY
          value: single
        - name: NVIDIA_MIG_MONITOR_DEVICES
          value: all
        securityContext:
          privileged: true
        command:
        - gpu-feature-discovery
        volumeMounts:
        - name: features
          mountPath: /etc/kubernetes/node-feature-discovery/features.d
        - name: sys
          mountPath: /sys
          readOnly: true
      volumes:
      - name: validations
        hostPath:
          path: /run/nvidia/validations
          type: DirectoryOrCreate
      - name: features
        hostPath:
          path: /etc/kubernetes/node-feature-discovery/features.d
      - name: sys
        hostPath:
          path: /sys
