apiVersion: v1
kind: Pod
metadata:
  name: gpusteward-test-835ebf
  namespace: gpusteward
  labels:
    app.kubernetes.io/component: test
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
    sidecar.istio.io/inject: 'false'
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
    linkerd.io/inject: disabled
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
  enableServiceLinks: false
  nodeSelector:
    kubernetes.io/os: linux
  restartPolicy: Never
  securityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
  serviceAccountName: gpusteward-test
