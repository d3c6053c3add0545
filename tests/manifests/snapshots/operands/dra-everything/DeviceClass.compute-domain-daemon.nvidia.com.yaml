apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: compute-domain-daemon.nvidia.com
  labels:
    app.kubernetes.io/managed-by: gpusteward
    gpusteward.dev/operand: device-classes
    gpusteward.dev/owner-kind: GPUCluster
  annotations:
    gpusteward.dev/made-as: DeviceClass/compute-domain-daemon.nvidia.com
spec:
  selectors:
  - cel:
      expression: device.driver == 'compute-domain.nvidia.com' && device.attributes['compute-domain.nvidia.com'].type == 'daemon'
