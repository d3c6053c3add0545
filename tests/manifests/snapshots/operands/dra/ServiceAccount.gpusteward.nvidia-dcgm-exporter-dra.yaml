apiVersion: v1
kind: ServiceAccount
metadata:
  name: nvidia-dcgm-exporter-dra
  namespace: gpusteward
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: dcgm-exporter
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: ServiceAccount/nvidia-dcgm-exporter-dra
