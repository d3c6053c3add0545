apiVersion: batch/v1
kind: Job
metadata:
  name: recovery-evt-node03-amc-5f0c2e91ab-0
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/recovery-plan: plan
    gpusteward.dev/recovery-event: evt-node03-amc-5f0c2e91ab
    gpusteward.dev/recovery-type: amc
    velero.io/exclude-from-backup: 'true'
  annotations:
    gpusteward.dev/gpu: '0000:04:00.0'
    gpusteward.dev/approval: inc-1234
    gpusteward.dev/approval-key: 9c1d4e7f20ab
    gpusteward.dev/approval-comment: Agreed with the tenant
    gpusteward.dev/node: node03
    gpusteward.dev/node-uid: 1c9e5b52-7d0a-4f43-8a6e-3b2f9d4c7e10
    kueue.x-k8s.io/admission-gated-by: gpusteward.dev/maintenance
spec:
  suspend: true
  parallelism: 0
  completions: 1
  backoffLimit: 0
  activeDeadlineSeconds: 300
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        gpusteward.dev/recovery-plan: plan
        gpusteward.dev/recovery-event: evt-node03-amc-5f0c2e91ab
        gpusteward.dev/recovery-type: amc
        velero.io/exclude-from-backup: 'true'
        sidecar.istio.io/inject: 'false'
      annotations:
        linkerd.io/inject: disabled
        gpusteward.dev/node: node03
        gpusteward.dev/node-uid: 1c9e5b52-7d0a-4f43-8a6e-3b2f9d4c7e10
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
      - key: example.com/repair
        operator: Exists
      containers:
      - name: resetter
        image: registry.example.com/xpu-smi:1.3
        imagePullPolicy: IfNotPresent
        command:
        - sh
        - -c
        - |
          set -eu
          cards=0
          for device in /sys/bus/i2c/devices/*; do
            place=`readlink -f "$device"`
            case $place in
              */"$GPU_BDF"/*)
                ln -s "$place" "/own-i2c/${device##*/}"
                if grep -qsx amc "$place/name"; then cards=`expr $cards + 1`; fi
            esac
          done
          if [ $cards != 1 ]; then
            echo "gpusteward: GPU $GPU_BDF has $cards AMCs, so nothing was reset" | tee /dev/termination-log
            exit 1
          fi
          mount --bind /own-i2c /sys/bus/i2c/devices
          exec "$@"
        - only-its-amc
        - xpu-smi
        - amc
        - --gpureset
        - -d
        - "0"
        - -y
        env:
        - name: GPU_BDF
          value: '0000:04:00.0'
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
        - name: sys
          mountPath: /sys
        - name: own-i2c
          mountPath: /own-i2c
      volumes:
      - name: sys
        hostPath:
          path: /sys
          type: Directory
      - name: own-i2c
        emptyDir:
          sizeLimit: 1Mi
