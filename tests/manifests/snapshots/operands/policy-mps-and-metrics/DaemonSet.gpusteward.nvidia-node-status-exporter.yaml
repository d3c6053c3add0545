apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-node-status-exporter
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-node-status-exporter
    gpusteward.dev/operand: node-status-exporter
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-node-status-exporter
spec:
  selector:
    matchLabels:
      app: nvidia-node-status-exporter
      gpusteward.dev/operand: node-status-exporter
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-node-status-exporter
        gpusteward.dev/operand: node-status-exporter
        gpusteward.dev/owner-kind: ClusterPolicy
    spec:
      serviceAccountName: nvidia-node-status-exporter
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.node-status-exporter: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      containers:
      - name: nvidia-node-status-exporter
        image: nvcr.io/nvidia/gpu-operator:v26.7.0
        imagePullPolicy: IfNotPresent
        env:
        - name: COMPONENT
          value: metrics
        - name: METRICS_PORT
          value: "8000"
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
        securityContext:
          privileged: true
          runAsUser: 0
        command:
        - nvidia-validator
        ports:
        - name: node-status
          containerPort: 8000
        volumeMounts:
        - name: run-nvidia
          mountPath: /run/nvidia
          mountPropagation: HostToContainer
        - name: host-root
          mountPath: /host
          readOnly: true
          mountPropagation: HostToContainer
      volumes:
      - name: run-nvidia
        hostPath:
          path: /run/nvidia
          type: DirectoryOrCreate
      - name: host-root
        hostPath:
          path: /
