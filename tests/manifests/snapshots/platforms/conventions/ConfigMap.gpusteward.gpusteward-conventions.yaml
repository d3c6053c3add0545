apiVersion: v1
kind: ConfigMap
metadata:
  name: gpusteward-conventions
  namespace: gpusteward
  labels:
    app.kubernetes.io/component: configuration
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
    team: platform
  annotations:
    owner: platform@example.com
data:
  conventions.yaml: |-
    annotations:
      owner: platform@example.com
    dnsConfig:
      options:
      - name: ndots
        value: "1"
    env:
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
    imagePullSecrets:
    - name: mirror
    labels:
      team: platform
    podAnnotations:
      logs: json
    podLabels:
      cost-center: "7"
      team: platform
    resources:
      limits:
        memory: 8Gi
    tolerations:
    - key: dedicated
      operator: Exists
    volumeMounts:
    - mountPath: /etc/gpusteward-ca
      name: gpusteward-ca
      readOnly: true
    - mountPath: /etc/zone
      name: zone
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
