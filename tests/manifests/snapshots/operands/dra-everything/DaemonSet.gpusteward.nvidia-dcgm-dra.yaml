apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-dcgm-dra
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-dcgm-dra
    gpusteward.dev/operand: dcgm
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-dcgm-dra
spec:
  selector:
    matchLabels:
      app: nvidia-dcgm-dra
      gpusteward.dev/operand: dcgm
      gpusteward.dev/owner-kind: GPUCluster
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-dcgm-dra
        gpusteward.dev/operand: dcgm
        gpusteward.dev/owner-kind: GPUCluster
    spec:
      serviceAccountName: nvidia-dcgm-dra
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.dcgm: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: dra
      resourceClaims:
      - name: gpus
        resourceClaimTemplateName: nvidia-dcgm-dra
      automountServiceAccountToken: false
      containers:
      - name: nvidia-dcgm-ctr
        image: nvcr.io/nvidia/cloud-native/dcgm:4.6.0-1-ubuntu24.04
        imagePullPolicy: IfNotPresent
        resources:
          claims:
          - name: gpus
        securityContext:
          privileged: true
        ports:
        - name: dcgm
          containerPort: 5555
        livenessProbe:
          tcpSocket:
            port: 5555
          initialDelaySeconds: 15
        readinessProbe:
          tcpSocket:
            port: 5555
          initialDelaySeconds: 15
