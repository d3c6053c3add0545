apiVersion: batch/v1
kind: Job
metadata:
  name: recovery-evt-node03-reboot-5f0c2e91ab-0
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/recovery-plan: plan
    gpusteward.dev/recovery-event: evt-node03-reboot-5f0c2e91ab
    gpusteward.dev/recovery-type: reboot
    velero.io/exclude-from-backup: 'true'
  annotations:
    gpusteward.dev/gpu: GPU-8f6d2c1e-4b7a-4e0c-9d35-1a2b3c4d5e6f
    gpusteward.dev/approval: inc-1234
    gpusteward.dev/approval-key: 9c1d4e7f20ab
    gpusteward.dev/approval-comment: Agreed with the tenant
    gpusteward.dev/node: node03
    gpusteward.dev/node-uid: 1c9e5b52-7d0a-4f43-8a6e-3b2f9d4c7e10
    gpusteward.dev/boot: 5d1f0c9a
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
        app.kubernetes.io/managed-by: gpusteward
        gpusteward.dev/recovery-plan: plan
        gpusteward.dev/recovery-event: evt-node03-reboot-5f0c2e91ab
        gpusteward.dev/recovery-type: reboot
        velero.io/exclude-from-backup: 'true'
        sidecar.istio.io/inject: 'false'
      annotations:
        linkerd.io/inject: disabled
        gpusteward.dev/node: node03
        gpusteward.dev/node-uid: 1c9e5b52-7d0a-4f43-8a6e-3b2f9d4c7e10
        gpusteward.dev/boot: 5d1f0c9a
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
        karpenter.sh/do-not-disrupt: 'true'
    spec:
      nodeSelector:
        gpusteward.dev/node-uid: 1c9e5b52-7d0a-4f43-8a6e-3b2f9d4c7e10
      automountServiceAccountToken: false
      restartPolicy: Never
      enableServiceLinks: false
      nodeName: node03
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
        - reboot
        env:
        - name: BOOT_ID
          value: 5d1f0c9a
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
