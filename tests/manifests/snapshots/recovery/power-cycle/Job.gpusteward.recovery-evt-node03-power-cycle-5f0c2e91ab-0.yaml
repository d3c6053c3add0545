apiVersion: batch/v1
kind: Job
metadata:
  name: recovery-evt-node03-power-cycle-5f0c2e91ab-0
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/recovery-plan: plan
    gpusteward.dev/recovery-event: evt-node03-power-cycle-5f0c2e91ab
    gpusteward.dev/recovery-type: power-cycle
    velero.io/exclude-from-backup: 'true'
  annotations:
    gpusteward.dev/gpu: GPU-8f6d2c1e-4b7a-4e0c-9d35-1a2b3c4d5e6f
    gpusteward.dev/approval: inc-1234
    gpusteward.dev/approval-key: 9c1d4e7f20ab
    gpusteward.dev/approval-comment: Agreed with the tenant
    gpusteward.dev/node: node03
    gpusteward.dev/node-uid: 1c9e5b52-7d0a-4f43-8a6e-3b2f9d4c7e10
    gpusteward.dev/remote: 'true'
    kueue.x-k8s.io/admission-gated-by: gpusteward.dev/maintenance
spec:
  suspend: true
  parallelism: 0
  completions: 1
  backoffLimit: 0
  activeDeadlineSeconds: 600
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: gpusteward
        gpusteward.dev/recovery-plan: plan
        gpusteward.dev/recovery-event: evt-node03-power-cycle-5f0c2e91ab
        gpusteward.dev/recovery-type: power-cycle
        velero.io/exclude-from-backup: 'true'
        sidecar.istio.io/inject: 'false'
      annotations:
        linkerd.io/inject: disabled
        gpusteward.dev/node: node03
        gpusteward.dev/node-uid: 1c9e5b52-7d0a-4f43-8a6e-3b2f9d4c7e10
        gpusteward.dev/remote: 'true'
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
        karpenter.sh/do-not-disrupt: 'true'
    spec:
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchFields:
              - key: metadata.name
                operator: NotIn
                values:
                - node03
      automountServiceAccountToken: false
      restartPolicy: Never
      enableServiceLinks: false
      containers:
      - name: power-cycle
        image: docker.io/curlimages/curl:8.16.0
        imagePullPolicy: IfNotPresent
        command:
        - sh
        - -ec
        - |
          printf '%s\n' "$BMC_CA" > /tmp/ca.pem
          curl --fail-with-body --silent --show-error --max-time 60 --cacert /tmp/ca.pem \
            --variable %BMC_USER --variable %BMC_PASSWORD --expand-user '{{BMC_USER}}:{{BMC_PASSWORD}}' \
            --json "{\"ResetType\": \"$RESET_TYPE\"}" \
            "https://$NODE_NAME-bmc.example.com$SYSTEM/Actions/ComputerSystem.Reset"
        env:
        - name: NODE_NAME
          value: node03
        - name: PROVIDER_ID
          value: aws:///eu-west-1a/i-0abc
        - name: GPU_SERIALS
          value: "1652923000123"
        - name: GPU_BDF
          value: '0000:04:00.0'
        - name: GPU_UUID
          value: GPU-8f6d2c1e-4b7a-4e0c-9d35-1a2b3c4d5e6f
        - name: SYSTEM
          value: /redfish/v1/Systems/1
        - name: RESET_TYPE
          value: PowerCycle
        envFrom:
        - secretRef:
            name: bmc
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
