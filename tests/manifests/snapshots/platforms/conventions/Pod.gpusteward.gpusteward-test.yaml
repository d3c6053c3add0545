apiVersion: v1
kind: Pod
metadata:
  name: gpusteward-test
  namespace: gpusteward
  labels:
    app.kubernetes.io/component: test
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    cost-center: "7"
    helm.sh/chart: gpusteward-0.3.0
    sidecar.istio.io/inject: 'false'
    team: platform
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
    linkerd.io/inject: disabled
    logs: json
    owner: platform@example.com
spec:
  activeDeadlineSeconds: 240
  containers:
  - args:
    - hook
    - test
    - --namespace=gpusteward
    - --release=gpusteward
    - --wait-seconds=120
    env:
    - name: GPUSTEWARD_TERMINATION_LOG
      value: /dev/termination-log
    - name: POD_NAME
      valueFrom:
        fieldRef:
          fieldPath: metadata.name
    - name: POD_IP
      valueFrom:
        fieldRef:
          fieldPath: status.podIP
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
    image: localhost/gpusteward:0.3.0
    imagePullPolicy: IfNotPresent
    name: gpusteward
    resources:
      limits:
        cpu: "2"
        memory: 512Mi
      requests:
        cpu: 100m
        memory: 128Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /etc/gpusteward-ca
      name: gpusteward-ca
      readOnly: true
    - mountPath: /etc/zone
      name: zone
  dnsConfig:
    options:
    - name: ndots
      value: "1"
  enableServiceLinks: false
  imagePullSecrets:
  - name: mirror
  nodeSelector:
    kubernetes.io/os: linux
  restartPolicy: Never
  securityContext:
    runAsNonRoot: true
    runAsUser: 1234
    seccompProfile:
      type: RuntimeDefault
  serviceAccountName: gpusteward-test
  tolerations:
  - key: dedicated
    operator: Exists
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
