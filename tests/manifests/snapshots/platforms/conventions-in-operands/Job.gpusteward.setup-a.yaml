apiVersion: batch/v1
kind: Job
metadata:
  name: setup-a
  namespace: gpusteward
  labels:
    app.kubernetes.io/part-of: gpusteward
    gpusteward.dev/node-setup: base
    gpusteward.dev/package: a
    velero.io/exclude-from-backup: 'true'
    team: platform
  annotations:
    gpusteward.dev/node: example-node
    gpusteward.dev/node-uid: example-uid
    kueue.x-k8s.io/admission-gated-by: gpusteward.dev/maintenance
    owner: platform@example.com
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
        gpusteward.dev/package: a
        velero.io/exclude-from-backup: 'true'
        sidecar.istio.io/inject: 'false'
        cost-center: "7"
        team: platform
      annotations:
        linkerd.io/inject: disabled
        gpusteward.dev/node: example-node
        gpusteward.dev/node-uid: example-uid
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
        karpenter.sh/do-not-disrupt: 'true'
        logs: json
    spec:
      nodeSelector:
        gpusteward.dev/node-uid: example-uid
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
                - example-node
      tolerations:
      - operator: Exists
      - key: dedicated
        operator: Exists
      containers:
      - name: package
        image: example.invalid/a:1
        env:
        - name: NODE_NAME
          value: example-node
        - name: CURL_CA_BUNDLE
          value: /etc/gpusteward-ca/ca.crt
        - name: HTTPS_PROXY
          value: http://proxy.example.com:3128
        - name: NO_PROXY
          value: 10.0.0.0/8,$(KUBERNETES_SERVICE_HOST),localhost,127.0.0.1,.svc,.cluster.local
        - name: REQUESTS_CA_BUNDLE
          value: /etc/gpusteward-ca/ca.crt
        - name: SSL_CERT_FILE
          value: /etc/gpusteward-ca/ca.crt
        - name: https_proxy
          value: http://proxy.example.com:3128
        - name: no_proxy
          value: 10.0.0.0/8,$(KUBERNETES_SERVICE_HOST),localhost,127.0.0.1,.svc,.cluster.local
        - name: TZ
          value: UTC
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - mountPath: /etc/gpusteward-ca
          name: gpusteward-ca
          readOnly: true
        - mountPath: /etc/zone
          name: zone
        resources:
          limits:
            memory: 8Gi
      imagePullSecrets:
      - name: mirror
      volumes:
      - configMap:
          items:
          - key: ca.crt
            path: ca.crt
          name: company-ca
        name: gpusteward-ca
      - configMap:
          name: zone
          optional: true
        name: zone
      dnsConfig:
        options:
        - name: ndots
          value: "1"
