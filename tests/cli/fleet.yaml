# A small fleet that gives every controller something to read.
apiVersion: gpusteward.dev/v1alpha1
kind: ClusterPolicy
metadata:
  name: cluster-policy
  creationTimestamp: "2026-01-05T09:00:00Z"
  finalizers: [gpusteward.dev/cleanup]
spec: {}
status:
  conditions:
    - {type: Ready, status: "False", reason: Pending, message: Soon, lastTransitionTime: "2026-01-05T09:00:00Z"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels:
    feature.node.kubernetes.io/pci-10de.present: "true"
    feature.node.kubernetes.io/system-os_release.ID: ubuntu
    feature.node.kubernetes.io/system-os_release.VERSION_ID: "24.04"
    nvidia.com/gpu-operator.resource-allocation.mode: device-plugin
    nvidia.com/gpu.present: "true"
  annotations:
    nvidia.com/note: Größe 😀
    nvidia.com/address: 0000:03:00.0
spec:
  taints:
    - {key: gpusteward.dev/runtime-required, effect: NoSchedule}
status:
  capacity: {cpu: 64}
  conditions:
    - {type: Ready, status: "True", reason: KubeletReady, lastTransitionTime: 2026-01-05T09:00:00Z}
    - {type: SysLogsXIDError, status: "True", message: "ErrorCode:48 PCI:0000:04:00"}
  nodeInfo:
    containerRuntimeVersion: containerd://1.7.27
---
apiVersion: v1
kind: Pod
metadata:
  name: train-0
  namespace: default
  uid: pod-uid
  labels: {batch.kubernetes.io/controller-uid: job-uid, gpusteward.dev/workload-run: train}
  ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: train, uid: job-uid, controller: true}
spec:
  nodeName: gpu-1
  containers:
    - name: main
      image: example.invalid/work:1
      resources:
        limits: {nvidia.com/gpu: 1}
status:
  phase: Running
  conditions:
    - {type: ContainersReady, status: "False", lastTransitionTime: "2026-01-05T09:00:00Z"}
  containerStatuses:
    - name: main
      ready: false
      state:
        running: {startedAt: "2026-01-05T09:00:00Z"}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: train-0-gpu, namespace: default}
status:
  reservedFor:
    - {resource: pods, name: train-0, uid: pod-uid}
  allocation:
    devices:
      results:
        - {request: gpu, driver: gpu.nvidia.com, pool: gpu-1, device: gpu-0}
    nodeSelector:
      nodeSelectorTerms:
        - matchFields:
            - {key: metadata.name, operator: In, values: [gpu-1]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpu-1-nvidia}
spec:
  driver: gpu.nvidia.com
  nodeName: gpu-1
  pool: {name: gpu-1, generation: 1, resourceSliceCount: 1}
  devices:
    - name: gpu-0
      attributes:
        uuid: {string: GPU-5f2c1a9e-0b7d-4c3a-9e11-2d6f8a4b7c01}
        resource.kubernetes.io/pciBusID: {string: 0000:03:00.0}
      taints:
        - {key: gpu.nvidia.com/xid, value: "79", effect: NoSchedule, timeAdded: "2026-01-05T09:00:00Z"}
---
apiVersion: gpusteward.dev/v1alpha1
kind: WorkloadRun
metadata: {name: train, namespace: default, uid: run-uid}
spec:
  jobTemplate:
    spec: {}
status:
  jobName: train
  workloadStartTime: "2026-01-05T09:00:00Z"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: default
  uid: job-uid
  labels: {gpusteward.dev/workload-run: train}
  ownerReferences:
    - {apiVersion: gpusteward.dev/v1alpha1, kind: WorkloadRun, name: train, uid: run-uid, controller: true}
spec:
  selector:
    matchLabels: {batch.kubernetes.io/controller-uid: job-uid}
status: {active: 1, startTime: "2026-01-05T09:00:00Z"}
---
apiVersion: v1
kind: Event
metadata: {name: train-0.1, namespace: default}
involvedObject: {kind: Pod, name: train-0, namespace: default, uid: pod-uid}
type: Warning
reason: Unhealthy
message: "Readiness probe failed: no GPU answers"
eventTime: null
lastTimestamp: "2026-01-05T09:01:00Z"
---
apiVersion: gpusteward.dev/v1alpha1
kind: GPURecoveryPlan
metadata:
  name: nvidia
  finalizers: [gpusteward.dev/cleanup]
spec:
  vendor: nvidia
  nodeConditions:
    - type: SysLogsXIDError
---
apiVersion: gpusteward.dev/v1alpha1
kind: NodeSetup
metadata:
  name: tuning
  finalizers: [gpusteward.dev/cleanup]
spec:
  runtimeRequired: true
  packages:
    - {name: sysctl, image: example.invalid/tune, version: "1.10", command: [tune, --all]}
