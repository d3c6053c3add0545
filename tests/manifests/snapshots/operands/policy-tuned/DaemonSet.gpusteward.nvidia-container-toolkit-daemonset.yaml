apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-container-toolkit-daemonset
  namespace: gpusteward
  labels:
    team: ml
    app.kubernetes.io/managed-by: gpusteward
    app: nvidia-container-toolkit-daemonset
    gpusteward.dev/operand: toolkit
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    example.com/contact: ml@example.com
    gpusteward.dev/made-as: DaemonSet/nvidia-container-toolkit-daemonset
spec:
  selector:
    matchLabels:
      app: nvidia-container-toolkit-daemonset
      gpusteward.dev/operand: toolkit
      gpusteward.dev/owner-kind: ClusterPolicy
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        team: ml
        app.kubernetes.io/managed-by: gpusteward
        app: nvidia-container-toolkit-daemonset
        gpusteward.dev/operand: toolkit
        gpusteward.dev/owner-kind: ClusterPolicy
      annotations:
        example.com/contact: ml@example.com
    spec:
      serviceAccountName: nvidia-container-toolkit
      priorityClassName: gpu-critical
      tolerations:
      - operator: Exists
      imagePullSecrets:
      - name: registry
      nodeSelector:
        nvidia.com/gpu.deploy.container-toolkit: 'true'
        nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
      hostPID: true
      initContainers:
      - name: driver-validation
        image: registry.example:5000/validator:v1
        imagePullPolicy: Always
        env:
        - name: COMPONENT
          value: driver
        - name: WITH_WAIT
          value: 'true'
        - name: OPERATOR_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: HOST_ROOT
          value: /rootfs
        - name: DRIVER_INSTALL_DIR
          value: /home/kubernetes/bin/nvidia
        - name: DRIVER_INSTALL_DIR_CTR_PATH
          value: /home/kubernetes/bin/nvidia
        - name: LOG_LEVEL
          value: debug
        resources:
          requests:
            cpu: 4000m
          limits:
            memory: 8192Mi
        securityContext:
          privileged: true
          runAsUser: 0
          seLinuxOptions:
            level: s0
        command:
        - nvidia-validator
        volumeMounts:
        - name: host-root
          mountPath: /host
          mountPropagation: HostToContainer
          readOnly: true
        - name: driver-root
          mountPath: /home/kubernetes/bin/nvidia
          mountPropagation: HostToContainer
        - name: validations
          mountPath: /run/nvidia/validations
          mountPropagation: Bidirectional
        - name: host-dev-char
          mountPath: /host-dev-char
      containers:
      - name: nvidia-container-toolkit-ctr
        image: nvcr.io/nvidia/k8s/container-toolkit@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
        imagePullPolicy: Always
        env:
        - name: ROOT
          value: /opt/nvidia
        - name: RUNTIME
          value: docker
        - name: NVIDIA_VISIBLE_DEVICES
          value: void
        - name: TOOLKIT_PID_FILE
          value: /run/nvidia/toolkit/toolkit.pid
        - name: NVIDIA_CONTAINER_RUNTIME_MODES_CDI_DEFAULT_KIND
          value: management.nvidia.com/gpu
        - name: NRI_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: NVIDIA_RUNTIME_NAME
          value: gpu
        - name: CRIO_CONFIG_MODE
          value: config
        - name: CDI_ENABLED
          value: 'true'
        - name: NVIDIA_CONTAINER_RUNTIME_MODE
          value: cdi
        - name: NVIDIA_RUNTIME_SET_AS_DEFAULT
          value: 'false'
        - name: LOG_LEVEL
          value: debug
        - name: DOCKER_CONFIG
          value: /runtime/config-dir/daemon.json
        - name: RUNTIME_CONFIG
          value: /runtime/config-dir/daemon.json
        - name: DOCKER_SOCKET
          value: /runtime/sock-dir/docker.sock
        - name: RUNTIME_SOCKET
          value: /runtime/sock-dir/docker.sock
        resources:
          requests:
            cpu: 4000m
          limits:
            memory: 8192Mi
        securityContext:
          privileged: true
          seLinuxOptions:
            level: s0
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
          sleep 5
          exec nvidia-toolkit "$@"
        - start-toolkit
        args:
        - --debug
        volumeMounts:
        - name: host-root
          mountPath: /host
          mountPropagation: HostToContainer
          readOnly: true
        - name: driver-root
          mountPath: /driver-root
          mountPropagation: HostToContainer
        - name: validations
          mountPath: /run/nvidia/validations
        - name: toolkit-run
          mountPath: /run/nvidia/toolkit
        - name: install-dir
          mountPath: /opt/nvidia
        - name: cdi
          mountPath: /var/run/cdi
        - name: oci-hooks
          mountPath: /usr/share/containers/oci/hooks.d
        - name: runtime-config
          mountPath: /runtime/config-dir
        - name: runtime-socket
          mountPath: /runtime/sock-dir
      volumes:
      - name: host-root
        hostPath:
          path: /rootfs
      - name: driver-root
        hostPath:
          path: /home/kubernetes/bin/nvidia
          type: DirectoryOrCreate
      - name: validations
        hostPath:
          path: /run/nvidia/validations
          type: DirectoryOrCreate
      - name: host-dev-char
        hostPath:
          path: /rootfs/dev/char
      - name: toolkit-run
        hostPath:
          path: /run/nvidia/toolkit
          type: DirectoryOrCreate
      - name: install-dir
        hostPath:
          path: /opt/nvidia
      - name: cdi
        hostPath:
          path: /var/run/cdi
          type: DirectoryOrCreate
      - name: oci-hooks
        hostPath:
          path: /run/containers/oci/hooks.d
      - name: runtime-config
        hostPath:
          path: /etc/docker
          type: DirectoryOrCreate
      - name: runtime-socket
        hostPath:
          path: /var/run
