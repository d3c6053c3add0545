apiVersion: batch/v1
kind: Job
metadata:
  name: verify-rack-a
  namespace: gpusteward
  labels:
    app.kubernetes.io/part-of: gpusteward
    gpusteward.dev/planned-maintenance: rack-a
    gpusteward.dev/step: verify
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
        gpusteward.dev/step: verify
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
      nodeName: example-node
      tolerations:
      - operator: Exists
      containers:
      - name: verify
        image: registry.example.com/burn-in:3
        imagePullPolicy: IfNotPresent
        env:
        - name: NODE_NAME
          value: example-node
        - name: GPU_BDF
          value: ''
        - name: GPU_UUID
          value: ''
        resources:
          limits:
            nvidia.com/gpu: 8
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
