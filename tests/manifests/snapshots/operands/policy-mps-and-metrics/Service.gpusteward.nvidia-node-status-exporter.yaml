apiVersion: v1
kind: Service
metadata:
  name: nvidia-node-status-exporter
  namespace: gpusteward
  labels:
    app: nvidia-node-status-exporter
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: node-status-exporter
    gpusteward.dev/owner-kind: ClusterPolicy
  annotations:
    gpusteward.dev/made-as: Service/nvidia-node-status-exporter
spec:
  selector:
    app: nvidia-node-status-exporter
    gpusteward.dev/operand: node-status-exporter
    gpusteward.dev/owner-kind: ClusterPolicy
  ports:
  - name: node-status
    port: 8000
    targetPort: 8000
