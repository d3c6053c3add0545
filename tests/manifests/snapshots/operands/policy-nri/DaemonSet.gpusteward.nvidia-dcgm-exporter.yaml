apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-dcgm-exporter
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-dcgm-exporter
    gpusteward.dev/operand: dcgm-exporter
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-dcgm-exporter
spec:
  selector:
    matchLabels:
      app: nvidia-dcgm-exporter
      gpusteward.dev/operand: dcgm-exporter
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-dcgm-exporter
        gpusteward.dev/operand: dcgm-exporter
        gpusteward.dev/owner-kind: ClusterPolicy
      annotations:
        nvidia.cdi.k8s.io/container.nvidia-dcgm-exporter: management.nvidia.com/gpu=all
    spec:
      serviceAccountName: nvidia-dcgm-exporter
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.dcgm-exporter: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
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
      automountServiceAccountToken: false
      containers:
      - name: nvidia-dcgm-exporter
        image: nvcr.io/nvidia/k8s/dcgm-exporter:4.6.0-4.8.3-distroless
        imagePullPolicy: IfNotPresent
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: DCGM_EXPORTER_LISTEN
          value: :9400
        - name: DCGM_EXPORTER_KUBERNETES
          value: 'true'
        - name: DCGM_EXPORTER_COLLECTORS
          value: /etc/dcgm-exporter/dcp-metrics-included.csv
        securityContext:
          privileged: true
        ports:
        - name: metrics
          containerPort: 9400
        startupProbe:
          httpGet:
            path: /health
            port: 9400
          periodSeconds: 5
          failureThreshold: 60
        livenessProbe:
          httpGet:
            path: /health
            port: 9400
          periodSeconds: 5
        readinessProbe:
          httpGet:
            path: /health
            port: 9400
        volumeMounts:
        - name: pod-resources
          mountPath: /var/lib/kubelet/pod-resources
          readOnly: true
      volumes:
      - name: pod-resources
        hostPath:
          path: /var/lib/kubelet/pod-resources
      - name: validations
        hostPath:
          path: /run/nvidia/validations
          type: DirectoryOrCreate
