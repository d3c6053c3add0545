apiVersion: batch/v1
kind: Job
metadata:
  name: plain
  namespace: gpusteward
  labels:
    app.kubernetes.io/part-of: gpusteward
    gpusteward.dev/node-setup: base
    gpusteward.dev/package: check
    velero.io/exclude-from-backup: 'true'
  annotations:
    gpusteward.dev/node: gpu-1
    gpusteward.dev/node-uid: 1c9e5b52-7d0a-4f43-8a6e-3b2f9d4c7e10
    kueue.x-k8s.io/admission-gated-by: gpusteward.dev/maintenance
spec:
  suspend: true
  parallelism: 0
  completions: 1
  backoffLimit: 0
  activeDeadlineSeconds: 3600
  template:
    metadata:
      labels:
        app.kubernetes.io/part-of: gpusteward
        gpusteward.dev/node-setup: base
        gpusteward.dev/package: check
        velero.io/exclude-from-backup: 'true'
        sidecar.istio.io/inject: 'false'
      annotations:
        linkerd.io/inject: disabled
        gpusteward.dev/node: gpu-1
        gpusteward.dev/node-uid: 1c9e5b52-7d0a-4f43-8a6e-3b2f9d4c7e10
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
        karpenter.sh/do-not-disrupt: 'true'
    spec:
      nodeSelector:
        gpusteward.dev/node-uid: 1c9e5b52-7d0a-4f43-8a6e-3b2f9d4c7e10
      automountServiceAccountToken: false
      restartPolicy: Never
      enableServiceLinks: false
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchFields:
              - key: metadata.name
                operator: In
                values:
                - gpu-1
      tolerations:
      - operator: Exists
      containers:
      - name: package
        image: registry.example.com:5000/check:1.0.0
        env:
        - name: NODE_NAME
          value: gpu-1
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          seccompProfile:
            type: RuntimeDefault
