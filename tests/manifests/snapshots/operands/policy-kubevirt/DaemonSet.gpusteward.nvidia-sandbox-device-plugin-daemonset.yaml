apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-sandbox-device-plugin-daemonset
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-sandbox-device-plugin-daemonset
    gpusteward.dev/operand: sandbox-device-plugin
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: DaemonSet/nvidia-sandbox-device-plugin-daemonset
spec:
  selector:
    matchLabels:
      app: nvidia-sandbox-device-plugin-daemonset
      gpusteward.dev/operand: sandbox-device-plugin
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-sandbox-device-plugin-daemonset
        gpusteward.dev/operand: sandbox-device-plugin
        gpusteward.dev/owner-kind: ClusterPolicy
    spec:
      serviceAccountName: nvidia-sandbox-device-plugin
      priorityClassName: system-node-critical
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      nodeSelector:
        nvidia.com/gpu.deploy.sandbox-device-plugin: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      initContainers:
      - name: devices-wait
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
          until { grep -qs vm-passthrough workload-type && [ -e vfio-pci-ready ]; } ||
            { grep -qs vm-vgpu workload-type && [ -e vgpu-devices-ready ]; }; do
            echo "waiting for the devices of virtual machines"
            sleep 5
          done
        - await-vm-devices
        volumeMounts:
        - name: validations
          mountPath: /run/nvidia/validations
          mountPropagation: HostToContainer
      containers:
      - name: nvidia-sandbox-device-plugin-ctr
        image: nvcr.io/nvidia/kubevirt-gpu-device-plugin:v1.6.0
        imagePullPolicy: IfNotPresent
        securityContext:
          privileged: true
        volumeMounts:
        - name: device-plugins
          mountPath: /var/lib/kubelet/device-plugins
        - name: cdi
          mountPath: /var/run/cdi
        - name: vfio
          mountPath: /dev/vfio
      volumes:
      - name: validations
        hostPath:
          path: /run/nvidia/validations
          type: DirectoryOrCreate
      - name: device-plugins
        hostPath:
          path: /var/lib/kubelet/device-plugins
      - name: cdi
        hostPath:
          path: /var/run/cdi
          type: DirectoryOrCreate
      - name: vfio
        hostPath:
          path: /dev/vfio
