apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-vfio-manager
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-vfio-manager
    gpusteward.dev/operand: vfio-manager
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-vfio-manager
spec:
  selector:
    matchLabels:
      app: nvidia-vfio-manager
      gpusteward.dev/operand: vfio-manager
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: OnDelete
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-vfio-manager
        gpusteward.dev/operand: vfio-manager
        gpusteward.dev/owner-kind: ClusterPolicy
    spec:
      serviceAccountName: nvidia-vfio-manager
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.vfio-manager: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      initContainers:
      - name: k8s-driver-manager
        image: nvcr.io/nvidia/cloud-native/k8s-driver-manager:v0.12.0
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
        - name: NVIDIA_VISIBLE_DEVICES
          value: void
        - name: ENABLE_GPU_POD_EVICTION
          value: 'false'
        - name: ENABLE_AUTO_DRAIN
          value: 'false'
        securityContext:
          privileged: true
        command:
        - driver-manager
        - uninstall_driver
        volumeMounts:
        - name: run-nvidia
          mountPath: /run/nvidia
          mountPropagation: Bidirectional
        - name: host-root
          mountPath: /host
          readOnly: true
          mountPropagation: HostToContainer
        - name: sys
          mountPath: /sys
      containers:
      - name: nvidia-vfio-manager
        image: nvcr.io/nvidia/cloud-native/k8s-driver-manager:v0.12.0
        imagePullPolicy: IfNotPresent
        env:
        - name: HOST_ROOT
          value: /host
        securityContext:
          privileged: true
          seLinuxOptions:
            level: s0
        command:
        - sh
        - -c
        - |
          vfio-manage bind --all "$@" || exit
          trap 'exit 0' TERM
          while true; do sleep 3600 & wait; done
        - bind-vfio
        lifecycle:
          preStop:
            exec:
              command:
              - vfio-manage
              - unbind
              - --all
        volumeMounts:
        - name: host-root
          mountPath: /host
        - name: sys
          mountPath: /sys
        - name: modules
          mountPath: /lib/modules
          readOnly: true
      volumes:
      - name: run-nvidia
        hostPath:
          path: /run/nvidia
          type: DirectoryOrCreate
      - name: host-root
        hostPath:
          path: /
      - name: sys
        hostPath:
          path: /sys
      - name: modules
        hostPath:
          path: /lib/modules
