apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-dcgm
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-dcgm
    gpusteward.dev/operand: dcgm
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-dcgm
spec:
  selector:
    matchLabels:
      app: nvidia-dcgm
      gpusteward.dev/operand: dcgm
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-dcgm
        gpusteward.dev/operand: dcgm
        gpusteward.dev/owner-kind: ClusterPolicy
    spec:
      serviceAccountName: nvidia-dcgm
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.dcgm: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      runtimeClassName: nvidia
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
      - name: nvidia-dcgm-ctr
        image: nvcr.io/nvidia/cloud-native/dcgm:4.6.0-1-ubuntu24.04
        imagePullPolicy: IfNotPresent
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
      volumes:
      - name: validations
        hostPath:
          path: /run/nvidia/validations
          type: DirectoryOrCreate
