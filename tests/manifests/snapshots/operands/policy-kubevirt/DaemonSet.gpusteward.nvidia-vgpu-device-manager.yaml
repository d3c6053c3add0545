apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-vgpu-device-manager
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-vgpu-device-manager
    gpusteward.dev/operand: vgpu-device-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-vgpu-device-manager
spec:
  selector:
    matchLabels:
      app: nvidia-vgpu-device-manager
      gpusteward.dev/operand: vgpu-device-manager
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: OnDelete
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-vgpu-device-manager
        gpusteward.dev/operand: vgpu-device-manager
        gpusteward.dev/owner-kind: ClusterPolicy
    spec:
      serviceAccountName: nvidia-vgpu-device-manager
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.vgpu-device-manager: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      initContainers:
      - name: vgpu-manager-wait
        image: nvcr.io/nvidia/gpu-operator:v26.7.0
        imagePullPolicy: IfNotPresent
        env:
        - name: NVIDIA_VISIBLE_DEVICES
          value: void
        securityContext:
          privileged: true
          runAsUser: 0
        command:
        - sh
        - -c
        - |
          cd /run/nvidia/validations
          until [ -e vgpu-manager-ready ] || [ -e host-vgpu-manager-ready ]; do
            echo "waiting for the vGPU manager"
            sleep 5
          done
        - await-vgpu-manager
        volumeMounts:
        - name: validations
          mountPath: /run/nvidia/validations
          mountPropagation: HostToContainer
      containers:
      - name: nvidia-vgpu-device-manager
        image: nvcr.io/nvidia/cloud-native/vgpu-device-manager:v0.5.0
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
        - name: CONFIG_FILE
          value: /vgpu-config/config.yaml
        - name: DEFAULT_VGPU_CONFIG
          value: default
        securityContext:
          privileged: true
        volumeMounts:
        - name: host-root
          mountPath: /host
          mountPropagation: HostToContainer
        - name: driver-root
          mountPath: /driver-root
          mountPropagation: HostToContainer
        - name: sys
          mountPath: /sys
        - name: layouts
          mountPath: /vgpu-config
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
      - name: sys
        hostPath:
          path: /sys
      - name: layouts
        configMap:
          name: nvidia-vgpu-device-manager-fallback
