apiVersion: batch/v1
kind: Job
metadata:
  name: recovery-evt-node03-gpu-reset-5f0c2e91ab-0
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/recovery-plan: plan
    gpusteward.dev/recovery-event: evt-node03-gpu-reset-5f0c2e91ab
    gpusteward.dev/recovery-type: gpu-reset
    velero.io/exclude-from-backup: 'true'
  annotations:
    gpusteward.dev/gpu: ''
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
        gpusteward.dev/recovery-event: evt-node03-gpu-reset-5f0c2e91ab
        gpusteward.dev/recovery-type: gpu-reset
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
      initContainers:
      - name: resetter
        image: docker.io/library/busybox:1.37.0
        imagePullPolicy: IfNotPresent
        command:
        - sh
        - -c
        - |
          set -eu
          fail() { echo "gpusteward: $1" | tee /dev/termination-log; exit 1; }
          has_smi() {
            for folder in usr/bin usr/sbin bin sbin opt/bin usr/local/bin .; do
              if [ -s "/host$1/$folder/nvidia-smi" ] || [ -L "/host$1/$folder/nvidia-smi" ]; then return 0; fi
            done
            return 1
          }
          noted=`sed -n 's/^NVIDIA_DRIVER_ROOT=//p' /host/run/nvidia/validations/driver-ready 2>/dev/null || true`
          for root in ${DRIVER_ROOT:-$noted /run/nvidia/driver / /home/kubernetes/bin/nvidia} ""; do
            if [ -n "$root" ] && has_smi "$root"; then break; fi
          done
          [ -n "$root" ] || fail "found no nvidia-smi on the node; set nvidiaSmi.driverRoot"
          export PATH="$PATH:/usr/sbin:/sbin:/opt/bin"
          if [ -e "/host$root/dev/null" ]; then
            [ -e "/host$root/sys/bus" ] || mount --rbind /sys "/host$root/sys"
            smi() { chroot "/host$root" nvidia-smi "$@"; }
          else
            smi() { PATH="$root/bin:$root/usr/bin:$root:$PATH" LD_LIBRARY_PATH="$root/lib64:$root/lib" chroot /host nvidia-smi "$@"; }
          fi
          reset=$1
          shift
          persistent=`smi --query-gpu=uuid,persistence_mode --format=csv,noheader "$@" | sed -n 's/, Enabled$//p'`
          for gpu in $persistent; do smi -pm 0 -i "$gpu" || true; done
          code=0
          smi "$reset" "$@" || code=$?
          for gpu in $persistent; do smi -pm 1 -i "$gpu" || true; done
          [ $code != 0 ] || exit 0
          holders=
          for process in /host/proc/[0-9]*; do
            if ls -l "$process/fd" 2>/dev/null | grep -q '/dev/nvidia[0-9]'; then
              name=`tr -cd 'A-Za-z0-9_.-' < "$process/comm" || true`
              holders="$holders $name (${process##*/})"
            fi
          done
          fail "nvidia-smi exited with $code${holders:+, and a GPU is held open by$holders}"
        - gpu-reset
        - --gpu-reset
        env:
        - name: DRIVER_ROOT
          value: /
        - name: NVIDIA_VISIBLE_DEVICES
          value: void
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
      containers:
      - name: health-check
        image: docker.io/library/busybox:1.37.0
        imagePullPolicy: IfNotPresent
        command:
        - sh
        - -c
        - |
          set -eu
          fail() { echo "gpusteward: $1" | tee /dev/termination-log; exit 1; }
          has_smi() {
            for folder in usr/bin usr/sbin bin sbin opt/bin usr/local/bin .; do
              if [ -s "/host$1/$folder/nvidia-smi" ] || [ -L "/host$1/$folder/nvidia-smi" ]; then return 0; fi
            done
            return 1
          }
          noted=`sed -n 's/^NVIDIA_DRIVER_ROOT=//p' /host/run/nvidia/validations/driver-ready 2>/dev/null || true`
          for root in ${DRIVER_ROOT:-$noted /run/nvidia/driver / /home/kubernetes/bin/nvidia} ""; do
            if [ -n "$root" ] && has_smi "$root"; then break; fi
          done
          [ -n "$root" ] || fail "found no nvidia-smi on the node; set nvidiaSmi.driverRoot"
          export PATH="$PATH:/usr/sbin:/sbin:/opt/bin"
          if [ -e "/host$root/dev/null" ]; then
            [ -e "/host$root/sys/bus" ] || mount --rbind /sys "/host$root/sys"
            smi() { chroot "/host$root" nvidia-smi "$@"; }
          else
            smi() { PATH="$root/bin:$root/usr/bin:$root:$PATH" LD_LIBRARY_PATH="$root/lib64:$root/lib" chroot /host nvidia-smi "$@"; }
          fi
          smi "$@"
          shift
          for gpu in `smi --query-gpu=uuid --format=csv,noheader "$@"`; do
            chroot /host logger -t nvsentinel-gpu-reset -p daemon.err "GPU reset executed: $gpu, success: true" || true
          done
        - gpu-check
        - -q
        env:
        - name: DRIVER_ROOT
          value: /
        - name: NVIDIA_VISIBLE_DEVICES
          value: void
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
