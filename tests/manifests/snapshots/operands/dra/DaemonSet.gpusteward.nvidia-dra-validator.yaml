apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-dra-validator
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-operator-validator
    app.kubernetes.io/name: nvidia-dra-validator
    gpusteward.dev/operand: validator
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-dra-validator
spec:
  selector:
    matchLabels:
      app: nvidia-operator-validator
      app.kubernetes.io/name: nvidia-dra-validator
      gpusteward.dev/operand: validator
      gpusteward.dev/owner-kind: GPUCluster
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 100%
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-operator-validator
        app.kubernetes.io/name: nvidia-dra-validator
        gpusteward.dev/operand: validator
        gpusteward.dev/owner-kind: GPUCluster
    spec:
      serviceAccountName: nvidia-dra-validator
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.dra-validator: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: dra
      automountServiceAccountToken: false
      resourceClaims:
      - name: gpus
        resourceClaimTemplateName: nvidia-dra-validator
      initContainers:
      - name: claim-validation
        image: nvcr.io/nvidia/gpu-operator:v26.7.0
        imagePullPolicy: IfNotPresent
        resources:
          claims:
          - name: gpus
        securityContext:
          allowPrivilegeEscalation: false
          runAsUser: 0
        command:
        - nvidia-smi
        - -L
      containers:
      - name: nvidia-dra-validator
        image: nvcr.io/nvidia/gpu-operator:v26.7.0
        imagePullPolicy: IfNotPresent
        securityContext:
          allowPrivilegeEscalation: false
        command:
        - sh
        - -c
        - |
          trap 'exit 0' TERM
          echo "the node has passed"
          while true; do sleep 3600 & wait; done
        - idle
