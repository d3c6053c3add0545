apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-dcgm-exporter-dra
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-dcgm-exporter-dra
    gpusteward.dev/operand: dcgm-exporter
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-dcgm-exporter-dra
spec:
  selector:
    matchLabels:
      app: nvidia-dcgm-exporter-dra
      gpusteward.dev/operand: dcgm-exporter
      gpusteward.dev/owner-kind: GPUCluster
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-dcgm-exporter-dra
        gpusteward.dev/operand: dcgm-exporter
        gpusteward.dev/owner-kind: GPUCluster
    spec:
      serviceAccountName: nvidia-dcgm-exporter-dra
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.dcgm-exporter: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: dra
      resourceClaims:
      - name: gpus
        resourceClaimTemplateName: nvidia-dcgm-exporter-dra
      automountServiceAccountToken: true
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
        - name: KUBERNETES_ENABLE_DRA
          value: 'true'
        resources:
          claims:
          - name: gpus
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
