apiVersion: batch/v1
kind: Job
metadata:
  name: verify-evt-node03-sbr-5f0c2e91ab-0
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/recovery-plan: plan
    gpusteward.dev/recovery-event: evt-node03-sbr-5f0c2e91ab
    gpusteward.dev/recovery-type: verify
    velero.io/exclude-from-backup: 'true'
  annotations:
    gpusteward.dev/gpu: '0000:04:00.0'
    gpusteward.dev/approval: inc-1234
    gpusteward.dev/approval-key: 9c1d4e7f20ab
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
        gpusteward.dev/recovery-event: evt-node03-sbr-5f0c2e91ab
        gpusteward.dev/recovery-type: verify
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
      containers:
      - name: verify
        image: registry.example.com/burn-in:2
        imagePullPolicy: IfNotPresent
        env:
        - name: NODE_NAME
          value: node03
        - name: GPU_BDF
          value: '0000:04:00.0'
        - name: GPU_UUID
          value: ''
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          privileged: true
