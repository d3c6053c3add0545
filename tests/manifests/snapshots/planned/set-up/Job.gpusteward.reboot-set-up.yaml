apiVersion: batch/v1
kind: Job
metadata:
  name: reboot-set-up
  namespace: gpusteward
  labels:
    app.kubernetes.io/part-of: gpusteward
    gpusteward.dev/node-setup: set-up
    gpusteward.dev/step: reboot
    velero.io/exclude-from-backup: 'true'
  annotations:
    gpusteward.dev/node: example-node
    gpusteward.dev/node-uid: example-uid
    gpusteward.dev/boot: example-boot
    kueue.x-k8s.io/admission-gated-by: gpusteward.dev/maintenance
spec:
  suspend: true
  parallelism: 0
  completions: 1
  backoffLimit: 0
  activeDeadlineSeconds: 1200
  template:
    metadata:
      labels:
        app.kubernetes.io/part-of: gpusteward
        gpusteward.dev/node-setup: set-up
        gpusteward.dev/step: reboot
        velero.io/exclude-from-backup: 'true'
        sidecar.istio.io/inject: 'false'
      annotations:
        linkerd.io/inject: disabled
        gpusteward.dev/node: example-node
        gpusteward.dev/node-uid: example-uid
        gpusteward.dev/boot: example-boot
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
        karpenter.sh/do-not-disrupt: 'true'
    spec:
      nodeSelector:
        gpusteward.dev/node-uid: example-uid
      automountServiceAccountToken: false
      restartPolicy: Never
      enableServiceLinks: false
      nodeName: example-node
      tolerations:
      - operator: Exists
      hostPID: true
      containers:
      - name: reboot
        image: docker.io/library/busybox:1.37.0
        imagePullPolicy: IfNotPresent
        command:
        - sh
        - -c
        - |
          read -r boot < /proc/sys/kernel/random/boot_id || exit $REFUSED
          if [ "$boot" != "$BOOT_ID" ]; then
            echo "this is not the boot that was approved, so there is nothing to do"
            exit 0
          fi
          export PATH="$PATH:/usr/sbin:/sbin"
          "$@"
          code=$?
          if [ $code != 0 ] && [ $code -lt 128 ]; then
            echo "gpusteward: the reboot command exited with $code" | tee /dev/termination-log
            exit $REFUSED
          fi
        - reboot
        - chroot
        - /host
        - kexec
        - -e
        env:
        - name: BOOT_ID
          value: example-boot
        - name: REFUSED
          value: "70"
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
        securityContext:
          privileged: true
          runAsUser: 0
          readOnlyRootFilesystem: true
        volumeMounts:
        - name: host
          mountPath: /host
          mountPropagation: HostToContainer
      volumes:
      - name: host
        hostPath:
          path: /
          type: Directory
