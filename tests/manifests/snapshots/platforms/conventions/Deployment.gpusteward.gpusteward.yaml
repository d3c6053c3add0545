apiVersion: apps/v1
kind: Deployment
metadata:
  name: gpusteward
  namespace: gpusteward
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
    team: platform
  annotations:
    owner: platform@example.com
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: gpusteward
      app.kubernetes.io/instance: gpusteward
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/component: controller
        app.kubernetes.io/instance: gpusteward
        app.kubernetes.io/name: gpusteward
        cost-center: "7"
        team: platform
      annotations:
        logs: json
    spec:
      serviceAccountName: gpusteward
      restartPolicy: Always
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1234
        seccompProfile:
          type: RuntimeDefault
      dnsConfig:
        options:
        - name: ndots
          value: "1"
      imagePullSecrets:
      - name: mirror
      nodeSelector:
        kubernetes.io/os: linux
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
      containers:
      - name: gpusteward
        image: localhost/gpusteward:0.3.0
        imagePullPolicy: IfNotPresent
        args:
        - run
        - --address=$(POD_IP)
        - --port=8080
        - --lease-seconds=15
        - --namespace=gpusteward
        - --operand-namespace=gpusteward
        - --default-mode=
        - --discovery-grace-seconds=300
        - --runtime-required-taint=gpusteward.dev/runtime-required
        - --workload-namespace=gpusteward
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
        volumeMounts:
        - mountPath: /etc/gpusteward-ca
          name: gpusteward-ca
          readOnly: true
        - mountPath: /etc/zone
          name: zone
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          limits:
            cpu: "2"
            memory: 512Mi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        livenessProbe:
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 20
          timeoutSeconds: 10
        ports:
        - containerPort: 8080
          name: http
        readinessProbe:
          httpGet:
            path: /readyz
            port: http
          periodSeconds: 5
          timeoutSeconds: 5
        startupProbe:
          failureThreshold: 120
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 1
          timeoutSeconds: 5
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: controller
            app.kubernetes.io/instance: gpusteward
            app.kubernetes.io/name: gpusteward
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
