apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-mig-manager
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-mig-manager
    gpusteward.dev/operand: mig-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-mig-manager
spec:
  selector:
    matchLabels:
      app: nvidia-mig-manager
      gpusteward.dev/operand: mig-manager
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-mig-manager
        gpusteward.dev/operand: mig-manager
        gpusteward.dev/owner-kind: ClusterPolicy
    spec:
      serviceAccountName: nvidia-mig-manager
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.mig-manager: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      runtimeClassName: nvidia
      hostPID: true
      hostIPC: true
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
      - name: nvidia-mig-manager
        image: nvcr.io/nvidia/cloud-native/k8s-mig-manager:v0.15.0
        imagePullPolicy: IfNotPresent
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: DEFAULT_GPU_CLIENTS_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: GPU_CLIENTS_FILE
          value: /gpu-clients/clients.yaml
        - name: DEFAULT_CONFIG_FILE
          value: /mig-parted-config/config.yaml
        - name: CDI_ENABLED
          value: 'true'
        - name: NVIDIA_CDI_HOOK_PATH
          value: /usr/local/nvidia/toolkit/nvidia-cdi-hook
        securityContext:
          privileged: true
        command:
        - sh
        - -c
        - |
          until [ -e /run/nvidia/validations/driver-ready ]; do
            echo "waiting for the driver"
            sleep 5
          done
          set -a
          . /run/nvidia/validations/driver-ready
          WITH_SHUTDOWN_HOST_GPU_CLIENTS=$IS_HOST_DRIVER
          exec nvidia-mig-manager "$@"
        - start-mig-manager
        volumeMounts:
        - name: host-root
          mountPath: /host
          mountPropagation: HostToContainer
        - name: driver-root
          mountPath: /driver-root
          mountPropagation: HostToContainer
        - name: validations
          mountPath: /run/nvidia/validations
        - name: sys
          mountPath: /sys
        - name: cdi
          mountPath: /var/run/cdi
        - name: gpu-clients
          mountPath: /gpu-clients
        - name: layouts
          mountPath: /mig-parted-config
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
      - name: cdi
        hostPath:
          path: /var/run/cdi
          type: DirectoryOrCreate
      - name: gpu-clients
        configMap:
          name: nvidia-mig-manager-gpu-clients
      - name: layouts
        configMap:
          name: nvidia-mig-manager-fallback
