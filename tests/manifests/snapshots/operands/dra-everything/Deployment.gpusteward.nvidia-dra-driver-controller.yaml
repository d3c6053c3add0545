apiVersion: apps/v1
kind: Deployment
metadata:
  name: nvidia-dra-driver-controller
  namespace: gpusteward
  labels:
    app: nvidia-dra-driver-controller
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: compute-domains
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: Deployment/nvidia-dra-driver-controller
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app: nvidia-dra-driver-controller
      gpusteward.dev/operand: compute-domains
      gpusteward.dev/owner-kind: GPUCluster
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-dra-driver-controller
        gpusteward.dev/operand: compute-domains
        gpusteward.dev/owner-kind: GPUCluster
    spec:
      serviceAccountName: nvidia-dra-driver-controller
      priorityClassName: system-node-critical
      imagePullSecrets:
      - name: registry
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      - key: node-role.kubernetes.io/control-plane
        operator: Exists
        effect: NoSchedule
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            preference:
              matchExpressions:
              - key: node-role.kubernetes.io/control-plane
                operator: Exists
      containers:
      - name: compute-domain
        image: nvcr.io/nvidia/dra-driver-nvidia-gpu:v0.5.0
        imagePullPolicy: Always
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: IMAGE_NAME
          value: nvcr.io/nvidia/dra-driver-nvidia-gpu:v0.5.0
        - name: LOG_VERBOSITY_CD_DAEMON
          value: "4"
        - name: NVIDIA_VISIBLE_DEVICES
          value: void
        - name: HTTP_ENDPOINT
          value: :8080
        - name: METRICS_PATH
          value: /metrics
        - name: LEADER_ELECTION_ENABLED
          value: 'false'
        - name: FEATURE_GATES
          value: MPSSupport=true,PassthroughSupport=true
        - name: CD_DAEMON_IMAGE_PULL_SECRET_NAMES
          value: registry
        - name: LOG_LEVEL
          value: debug
        resources:
          requests:
            cpu: 4000m
          limits:
            memory: 8192Mi
        securityContext:
          allowPrivilegeEscalation: false
        command:
        - compute-domain-controller
        - -v
        - "4"
