apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-cc-manager
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-cc-manager
    gpusteward.dev/operand: cc-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-cc-manager
spec:
  selector:
    matchLabels:
      app: nvidia-cc-manager
      gpusteward.dev/operand: cc-manager
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: OnDelete
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-cc-manager
        gpusteward.dev/operand: cc-manager
        gpusteward.dev/owner-kind: ClusterPolicy
    spec:
      serviceAccountName: nvidia-cc-manager
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.cc-manager: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      containers:
      - name: nvidia-cc-manager
        image: nvcr.io/nvidia/cloud-native/k8s-cc-manager:v0.4.3
        imagePullPolicy: IfNotPresent
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: OPERATOR_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: DEFAULT_CC_MODE
          value: 'on'
        - name: NVIDIA_VISIBLE_DEVICES
          value: void
        securityContext:
          privileged: true
          seLinuxOptions:
            level: s0
        lifecycle:
          preStop:
            exec:
              command:
              - /bin/rm
              - -f
              - /run/nvidia/validations/.cc-manager-ctr-ready
        volumeMounts:
        - name: run-nvidia
          mountPath: /run/nvidia
        - name: sys
          mountPath: /sys
      volumes:
      - name: run-nvidia
        hostPath:
          path: /run/nvidia
          type: DirectoryOrCreate
      - name: sys
        hostPath:
          path: /sys
