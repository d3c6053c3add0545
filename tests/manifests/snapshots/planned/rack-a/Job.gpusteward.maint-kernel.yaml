apiVersion: batch/v1
kind: Job
metadata:
  name: maint-kernel
  namespace: gpusteward
  labels:
    app.kubernetes.io/part-of: gpusteward
    gpusteward.dev/planned-maintenance: rack-a
    gpusteward.dev/package: kernel
    velero.io/exclude-from-backup: 'true'
  annotations:
    gpusteward.dev/node: example-node
    gpusteward.dev/node-uid: example-uid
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
        gpusteward.dev/planned-maintenance: rack-a
        gpusteward.dev/package: kernel
        velero.io/exclude-from-backup: 'true'
        sidecar.istio.io/inject: 'false'
      annotations:
        linkerd.io/inject: disabled
        gpusteward.dev/node: example-node
        gpusteward.dev/node-uid: example-uid
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
        karpenter.sh/do-not-disrupt: 'true'
    spec:
      nodeSelector:
        gpusteward.dev/node-uid: example-uid
      automountServiceAccountToken: false
      restartPolicy: Never
      enableServiceLinks: false
      imagePullSecrets:
      - name: registry
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchFields:
              - key: metadata.name
                operator: In
                values:
                - example-node
      tolerations:
      - operator: Exists
      containers:
      - name: package
        image: registry.example.com/kernel:6.8.0-60
        env:
        - name: NODE_NAME
          value: example-node
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          seccompProfile:
            type: RuntimeDefault
