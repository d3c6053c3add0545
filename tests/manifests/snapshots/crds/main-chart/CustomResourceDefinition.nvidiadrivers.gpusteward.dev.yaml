apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nvidiadrivers.gpusteward.dev
  labels:
    app.kubernetes.io/part-of: gpusteward
  annotations:
    gpusteward.dev/schema-version: "0.3.0"
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: gpusteward.dev
  scope: Cluster
  names:
    kind: NVIDIADriver
    listKind: NVIDIADriverList
    plural: nvidiadrivers
    singular: nvidiadriver
    shortNames:
    - gsnd
    categories:
    - gpusteward
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Default
      type: boolean
      jsonPath: .spec.default
    - name: Version
      type: string
      jsonPath: .spec.version
    - name: State
      type: string
      jsonPath: .status.state
    - name: Pods
      type: string
      jsonPath: .status.pods
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="RolledOut")].reason
    - name: Labeling
      type: string
      jsonPath: .status.conditions[?(@.type=="Labeling")].reason
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="RolledOut")].message
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Deploys one version of the NVIDIA GPU driver to one pool of nodes.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
            properties:
              name:
                type: string
                maxLength: 63
          spec:
            type: object
            properties:
              repository:
                description: 'Registry and path of the image, without the image''s name. Default: "nvcr.io/nvidia".'
                type: string
                maxLength: 255
                pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
              image:
                description: 'Name of the image. If it has a tag or digest, it is the full image reference, and repository
                  and version must be left out. Default: "driver".'
                type: string
                maxLength: 512
                pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
              version:
                description: 'The driver''s version: an image tag, to which each node''s operating system is appended, or
                  an image digest. Default: "595.91.07".'
                type: string
                maxLength: 200
                pattern: ^([A-Za-z0-9_][-._A-Za-z0-9]{0,127}|([A-Za-z0-9_][-._A-Za-z0-9]{0,127}@)?sha256:[0-9a-f]{64})?$
              imagePullPolicy:
                description: 'Pull policy of the image. Default: "IfNotPresent".'
                type: string
                enum:
                - Always
                - IfNotPresent
                - Never
              imagePullSecrets:
                description: Names of image pull Secrets in the operand namespace.
                type: array
                items:
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
              env:
                description: Environment variables to add. A variable with the same name as one that gpusteward sets replaces
                  that one.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: Name of the environment variable.
                      type: string
                      maxLength: 253
                      minLength: 1
                      pattern: ^[^=]+$
                    value:
                      description: Value of the environment variable.
                      type: string
                  required:
                  - name
              resources:
                description: Resource requests and limits of this component's containers.
                type: object
                properties:
                  requests:
                    description: Resource requests of the container, such as cpu and memory.
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    nullable: true
                  limits:
                    description: Resource limits of the container, such as cpu and memory.
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    nullable: true
                nullable: true
              enabled:
                description: 'Deploy this component. Setting this to false removes it, but not from a node where a running
                  workload still needs it. Default: true.'
                type: boolean
              args:
                description: Command-line arguments for this component's main container.
                type: array
                items:
                  type: string
              hostNetwork:
                description: 'Run this component''s pods in the host''s network namespace. Default: false.'
                type: boolean
              kernelModuleType:
                description: 'Which kernel modules to build: open or proprietary. With auto, the driver container chooses.
                  Default: "auto".'
                type: string
                enum:
                - auto
                - open
                - proprietary
              usePrecompiled:
                description: 'Use a precompiled driver image for each kernel version. `version` must then name a driver branch.
                  If `version` is not set, no driver is deployed. Default: false.'
                type: boolean
              secretEnv:
                description: Name of a Secret in the operand namespace whose keys become environment variables of the driver.
                type: string
                maxLength: 253
                pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
              manager:
                description: The driver manager, an init container that unloads the previous driver.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image, without the image''s name. Default: "nvcr.io/nvidia/cloud-native".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. If it has a tag or digest, it is the full image reference, and repository
                      and version must be left out. Default: "k8s-driver-manager".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'Version of the image: a tag, a digest, or tag@digest. Default: "v0.12.0".'
                    type: string
                    maxLength: 200
                    pattern: ^([A-Za-z0-9_][-._A-Za-z0-9]{0,127}|([A-Za-z0-9_][-._A-Za-z0-9]{0,127}@)?sha256:[0-9a-f]{64})?$
                  imagePullPolicy:
                    description: 'Pull policy of the image. Default: "IfNotPresent".'
                    type: string
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                  imagePullSecrets:
                    description: Names of image pull Secrets in the operand namespace.
                    type: array
                    items:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  env:
                    description: Environment variables to add. A variable with the same name as one that gpusteward sets replaces
                      that one.
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          description: Name of the environment variable.
                          type: string
                          maxLength: 253
                          minLength: 1
                          pattern: ^[^=]+$
                        value:
                          description: Value of the environment variable.
                          type: string
                      required:
                      - name
                  resources:
                    description: Resource requests and limits of this component's containers.
                    type: object
                    properties:
                      requests:
                        description: Resource requests of the container, such as cpu and memory.
                        type: object
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        nullable: true
                      limits:
                        description: Resource limits of the container, such as cpu and memory.
                        type: object
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        nullable: true
                    nullable: true
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              startupProbe:
                description: The driver container's startup probe. It limits how long building and loading the driver may
                  take.
                type: object
                properties:
                  initialDelaySeconds:
                    description: 'Seconds before the driver is probed for the first time. Default: 60.'
                    type: integer
                    minimum: 0
                  periodSeconds:
                    description: 'Seconds between probes. Default: 10.'
                    type: integer
                    minimum: 1
                  timeoutSeconds:
                    description: 'How long one probe may take. Default: 60.'
                    type: integer
                    minimum: 1
                  failureThreshold:
                    description: 'The driver container is restarted after this many failed probes. Default: 120.'
                    type: integer
                    minimum: 1
                nullable: true
              rdma:
                description: Settings for GPUDirect RDMA.
                type: object
                properties:
                  enabled:
                    description: 'Load the nvidia-peermem kernel module, for GPUDirect RDMA. Default: false.'
                    type: boolean
                  useHostMofed:
                    description: 'Set to true if the MOFED network driver is installed directly on the host. Default: false.'
                    type: boolean
                nullable: true
              kernelModuleConfig:
                description: A ConfigMap with kernel module parameters, in files such as nvidia.conf.
                type: object
                properties:
                  name:
                    description: Name of a ConfigMap in the operand namespace. Empty means none.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                nullable: true
              certConfig:
                description: A ConfigMap with certificates for the driver container's package manager to trust.
                type: object
                properties:
                  name:
                    description: Name of a ConfigMap in the operand namespace. Empty means none.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                nullable: true
              licensingConfig:
                description: License settings for a vGPU guest driver.
                type: object
                properties:
                  secretName:
                    description: Name of a Secret in the operand namespace that has the key gridd.conf.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                  configMapName:
                    description: Name of a ConfigMap in the operand namespace that has the key gridd.conf. Used only if secretName
                      is empty.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                  nlsEnabled:
                    description: 'Use the NVIDIA License System. The Secret or ConfigMap must then also have the key client_configuration_token.tok.
                      Default: true.'
                    type: boolean
                nullable: true
              default:
                description: 'Use this driver on the GPU nodes that no other NVIDIADriver selects. Cannot be combined with
                  nodeSelector. Default: false.'
                type: boolean
              nodeSelector:
                description: Labels of the nodes that get this driver. Empty selects every GPU node.
                type: object
                additionalProperties:
                  type: string
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                maxProperties: 64
                nullable: true
              driverType:
                description: 'gpu is the ordinary driver, and vgpu is the vGPU guest driver. vgpu-host-manager is accepted,
                  but gpusteward deploys nothing for it. Default: "gpu".'
                type: string
                enum:
                - gpu
                - vgpu
                - vgpu-host-manager
              upgradePolicy:
                description: How a changed driver is rolled out to the nodes.
                type: object
                properties:
                  autoUpgrade:
                    description: 'Upgrade the driver automatically, node by node. If false, a node keeps its driver until
                      you delete its driver pod. Default: true.'
                    type: boolean
                  maxParallelUpgrades:
                    description: 'How many nodes are upgraded at the same time. 0 means no limit. Default: 1.'
                    type: integer
                    minimum: 0
                  maxUnavailable:
                    description: 'No upgrade starts while this many of the driver''s nodes are cordoned or not ready: a count,
                      or a percentage rounded up. Default: "25%".'
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: ^([0-9]+|(100|[0-9]{1,2})%)$
                    x-kubernetes-int-or-string: true
                  waitForCompletion:
                    description: Pods that are given time to finish before any pod is evicted from their node.
                    type: object
                    properties:
                      podSelector:
                        description: Label selector of the pods that may finish before their node is upgraded. Empty means
                          no wait.
                        type: string
                      timeoutSeconds:
                        description: 'How long to wait for the selected pods before the upgrade continues. 0 means no limit.
                          Default: 0.'
                        type: integer
                        minimum: 0
                    nullable: true
                  podDeletion:
                    description: How the pods that use a GPU are evicted before the driver is replaced.
                    type: object
                    properties:
                      force:
                        description: 'Also evict pods that have no controller, and so will not be recreated. If false, such
                          a pod blocks the drain. Default: false.'
                        type: boolean
                      deleteEmptyDir:
                        description: 'Also evict pods with an emptyDir on disk, whose data is lost. If false, such a pod blocks
                          the drain. Default: false.'
                        type: boolean
                      noticeSeconds:
                        description: 'How long before its eviction each pod gets an Event that announces it, for example to
                          write a checkpoint. The drain''s time limit starts afterwards. Default: 0.'
                        type: integer
                        maximum: 604800
                        minimum: 0
                      timeoutSeconds:
                        description: 'How long evicting the pods may take. 0 means no limit. Default: 300.'
                        type: integer
                        minimum: 0
                    nullable: true
                  drain:
                    description: An optional drain of the node, which follows if evicting its GPU pods fails.
                    type: object
                    properties:
                      force:
                        description: 'Also evict pods that have no controller, and so will not be recreated. If false, such
                          a pod blocks the drain. Default: false.'
                        type: boolean
                      deleteEmptyDir:
                        description: 'Also evict pods with an emptyDir on disk, whose data is lost. If false, such a pod blocks
                          the drain. Default: false.'
                        type: boolean
                      noticeSeconds:
                        description: 'How long before its eviction each pod gets an Event that announces it, for example to
                          write a checkpoint. The drain''s time limit starts afterwards. Default: 0.'
                        type: integer
                        maximum: 604800
                        minimum: 0
                      timeoutSeconds:
                        description: 'How long evicting the pods may take. 0 means no limit. Default: 300.'
                        type: integer
                        minimum: 0
                      enable:
                        description: 'Drain the node if evicting its GPU pods fails. Default: false.'
                        type: boolean
                      podSelector:
                        description: Label selector of the pods that the drain evicts. Empty means all pods.
                        type: string
                    nullable: true
                  rollout:
                    description: In which order, and when, the nodes are upgraded.
                    type: object
                    properties:
                      groupBy:
                        description: Key of a node label, such as a rack label. Nodes with the same value form a group, and
                          one group finishes before the next starts.
                        type: string
                        maxLength: 317
                        pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?$
                      protect:
                        description: Workloads that the rollout waits for instead of evicting them. A node that waits for
                          them does not count against maxUnavailable.
                        type: object
                        properties:
                          podSelector:
                            description: Label selector of the protected pods, in the form that `kubectl -l` takes.
                            type: string
                            maxLength: 1024
                            minLength: 1
                          maxWaitSeconds:
                            description: 'How long a group of nodes waits for its protected pods before they are evicted.
                              0 means no limit. Default: 0.'
                            type: integer
                            maximum: 31622400
                            minimum: 0
                          maxWaiting:
                            description: 'How many of the nodes that wait for protected pods are cordoned, so that no new
                              pods land on them: a count or a percentage. If unset, maxUnavailable is used.'
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^([0-9]+|(100|[0-9]{1,2})%)$
                            x-kubernetes-int-or-string: true
                        required:
                        - podSelector
                      canary:
                        description: Canary nodes, which get each change first and must stay healthy before the other nodes
                          get it.
                        type: object
                        properties:
                          nodeSelector:
                            description: Labels of the canary nodes, which get each change first.
                            type: object
                            additionalProperties:
                              type: string
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                            maxProperties: 64
                            minProperties: 1
                            nullable: true
                          soakSeconds:
                            description: 'How long the canary nodes must stay healthy after the change, before the other nodes
                              get it. Default: 3600.'
                            type: integer
                            maximum: 2592000
                            minimum: 1
                          promote:
                            description: 'With Automatic, the rollout continues after the soak time. With Manual, it also
                              waits for `gpusteward rollout promote`. Default: "Automatic".'
                            type: string
                            enum:
                            - Automatic
                            - Manual
                        required:
                        - nodeSelector
                      maintenanceWindows:
                        description: Work on a node starts only inside one of these time windows. Empty means at any time.
                        type: array
                        items:
                          type: object
                          properties:
                            days:
                              description: The days on which the maintenance window opens. Empty means every day.
                              type: array
                              items:
                                type: string
                                enum:
                                - Mon
                                - Tue
                                - Wed
                                - Thu
                                - Fri
                                - Sat
                                - Sun
                              maxItems: 7
                            start:
                              description: When the maintenance window opens, as HH:MM.
                              type: string
                              pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                            end:
                              description: When the maintenance window closes, as HH:MM. A time that is not after `start`
                                is on the next day.
                              type: string
                              pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                            timeZone:
                              description: 'Time zone of `start` and `end`, as an IANA name such as Europe/Berlin. Default:
                                "UTC".'
                              type: string
                              maxLength: 64
                          required:
                          - start
                          - end
                        maxItems: 32
                      paused:
                        description: 'Pause the rollout: no further node starts, and nodes that have not been changed yet
                          return to service. Default: false.'
                        type: boolean
                    nullable: true
                nullable: true
              repoConfig:
                description: A ConfigMap with the package repositories that the driver container uses to build the driver.
                type: object
                properties:
                  name:
                    description: Name of a ConfigMap in the operand namespace. Empty means none.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                nullable: true
              virtualTopologyConfig:
                description: A ConfigMap with the virtual topology of a vGPU guest, under the key nvidia-topologyd.conf.
                type: object
                properties:
                  name:
                    description: Name of a ConfigMap in the operand namespace. Empty means none.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                nullable: true
              gds:
                description: The GPUDirect Storage driver, which runs in the GPU driver's pod.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image, without the image''s name. Default: "nvcr.io/nvidia/cloud-native".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. If it has a tag or digest, it is the full image reference, and repository
                      and version must be left out. Default: "nvidia-fs".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'Version of the image: a tag, a digest, or tag@digest. Default: "2.29.4".'
                    type: string
                    maxLength: 200
                    pattern: ^([A-Za-z0-9_][-._A-Za-z0-9]{0,127}|([A-Za-z0-9_][-._A-Za-z0-9]{0,127}@)?sha256:[0-9a-f]{64})?$
                  imagePullPolicy:
                    description: 'Pull policy of the image. Default: "IfNotPresent".'
                    type: string
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                  imagePullSecrets:
                    description: Names of image pull Secrets in the operand namespace.
                    type: array
                    items:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  env:
                    description: Environment variables to add. A variable with the same name as one that gpusteward sets replaces
                      that one.
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          description: Name of the environment variable.
                          type: string
                          maxLength: 253
                          minLength: 1
                          pattern: ^[^=]+$
                        value:
                          description: Value of the environment variable.
                          type: string
                      required:
                      - name
                  resources:
                    description: Resource requests and limits of this component's containers.
                    type: object
                    properties:
                      requests:
                        description: Resource requests of the container, such as cpu and memory.
                        type: object
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        nullable: true
                      limits:
                        description: Resource limits of the container, such as cpu and memory.
                        type: object
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        nullable: true
                    nullable: true
                  enabled:
                    description: 'Deploy this component. Setting this to false removes it, but not from a node where a running
                      workload still needs it. Default: false.'
                    type: boolean
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              gdrcopy:
                description: The GDRCopy driver, which runs in the GPU driver's pod.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image, without the image''s name. Default: "nvcr.io/nvidia/cloud-native".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. If it has a tag or digest, it is the full image reference, and repository
                      and version must be left out. Default: "gdrdrv".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'Version of the image: a tag, a digest, or tag@digest. Default: "v2.6".'
                    type: string
                    maxLength: 200
                    pattern: ^([A-Za-z0-9_][-._A-Za-z0-9]{0,127}|([A-Za-z0-9_][-._A-Za-z0-9]{0,127}@)?sha256:[0-9a-f]{64})?$
                  imagePullPolicy:
                    description: 'Pull policy of the image. Default: "IfNotPresent".'
                    type: string
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                  imagePullSecrets:
                    description: Names of image pull Secrets in the operand namespace.
                    type: array
                    items:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  env:
                    description: Environment variables to add. A variable with the same name as one that gpusteward sets replaces
                      that one.
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          description: Name of the environment variable.
                          type: string
                          maxLength: 253
                          minLength: 1
                          pattern: ^[^=]+$
                        value:
                          description: Value of the environment variable.
                          type: string
                      required:
                      - name
                  resources:
                    description: Resource requests and limits of this component's containers.
                    type: object
                    properties:
                      requests:
                        description: Resource requests of the container, such as cpu and memory.
                        type: object
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        nullable: true
                      limits:
                        description: Resource limits of the container, such as cpu and memory.
                        type: object
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        nullable: true
                    nullable: true
                  enabled:
                    description: 'Deploy this component. Setting this to false removes it, but not from a node where a running
                      workload still needs it. Default: false.'
                    type: boolean
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              labels:
                description: Labels to add to the driver's DaemonSets and pods. They cannot replace a label that gpusteward
                  sets.
                type: object
                additionalProperties:
                  type: string
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                maxProperties: 64
                nullable: true
              annotations:
                description: Annotations to add to the driver's DaemonSets and pods.
                type: object
                additionalProperties:
                  type: string
                nullable: true
              tolerations:
                description: 'Tolerations of the driver''s pods. A list given here replaces the default. Default: [{"key":
                  "nvidia.com/gpu", "operator": "Exists", "value": null, "effect": "NoSchedule", "tolerationSeconds": null}].'
                type: array
                items:
                  type: object
                  properties:
                    key:
                      description: Key of the taint to tolerate. If unset, with operator Exists, every taint matches.
                      type: string
                    operator:
                      description: Equal matches a taint with the given value. Exists matches a taint with any value.
                      type: string
                      enum:
                      - Exists
                      - Equal
                    value:
                      description: Value of the taint to tolerate, for operator Equal.
                      type: string
                    effect:
                      description: Effect of the taint to tolerate. If unset, every effect matches.
                      type: string
                      enum:
                      - ''
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                    tolerationSeconds:
                      description: How long a NoExecute taint is tolerated before the pod is evicted.
                      type: integer
              priorityClassName:
                description: 'PriorityClass of the driver''s pods. Default: "system-node-critical".'
                type: string
                maxLength: 253
                pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
            x-kubernetes-validations:
            - message: an image with a tag or digest is a whole reference, so repository and version must be left out
              rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                == '''') && (!has(self.version) || self.version == ''''))'
            - message: the default driver takes the nodes that no other selects, so it cannot have a nodeSelector
              rule: '!(has(self.default) && self.default && has(self.nodeSelector) && size(self.nodeSelector) > 0)'
            - message: nodeSelector cannot use nvidia.com/gpu-operator.driver.owner, which is set from it
              rule: '!has(self.nodeSelector) || !(''nvidia.com/gpu-operator.driver.owner'' in self.nodeSelector)'
            nullable: true
          status:
            type: object
            properties:
              observedGeneration:
                description: The metadata.generation that this status describes.
                type: integer
              conditions:
                description: The resource's conditions. Ready means that the spec was accepted and applied. Slow work, such
                  as a rollout, is reported in separate conditions.
                type: array
                items:
                  type: object
                  properties:
                    type:
                      description: Type of the condition, such as Ready.
                      type: string
                    status:
                      description: 'Status of the condition: True, False or Unknown.'
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                    reason:
                      description: Why the condition has this status, as one CamelCase word for programs.
                      type: string
                    message:
                      description: Why the condition has this status, as a sentence for people.
                      type: string
                    lastTransitionTime:
                      description: When the condition's status last changed.
                      type: string
                      format: date-time
                    observedGeneration:
                      description: The metadata.generation that the condition was computed from.
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              rollout:
                description: Progress of the rollout across the nodes.
                type: object
                properties:
                  version:
                    description: Identifies the change that is being rolled out. A promotion applies to one version.
                    type: string
                  versionName:
                    description: That version in words, such as the driver's version.
                    type: string
                  revision:
                    description: A digest of what a node gets. Reasons, limits and spelled-out defaults do not change it.
                    type: string
                  stableRevision:
                    description: The last revision that the whole fleet ran. New nodes get it while a later one is on trial,
                      and a return to it needs no canary.
                    type: string
                  stableVersionName:
                    description: The stable revision in words.
                    type: string
                  drivers:
                    description: 'While a driver is rolled out: which version the nodes run.'
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          description: The driver's version.
                          type: string
                        count:
                          description: How many nodes run it.
                          type: integer
                        nodes:
                          description: Names of those nodes, if there are at most 20.
                          type: array
                          items:
                            type: string
                      required:
                      - name
                      - count
                  phase:
                    description: The current phase of the rollout.
                    type: string
                    enum:
                    - Rolling
                    - Canary
                    - Soaking
                    - AwaitingPromotion
                    - Halted
                    - Paused
                    - OutsideWindow
                    - Finished
                  message:
                    description: Why the rollout is in this phase. Also names protected jobs that will have to be interrupted
                      more than once.
                    type: string
                  startedAt:
                    description: When gpusteward first saw the version that is being rolled out.
                    type: string
                    format: date-time
                  soakingSince:
                    description: 'When the soak time began: all canary nodes had the change and were healthy.'
                    type: string
                    format: date-time
                  haltedBy:
                    description: The failure on a canary node that halted the rollout. The halt lasts until the version changes
                      or a promotion is forced.
                    type: string
                  promoted:
                    description: Whether this version has passed the canary stage.
                    type: boolean
                  group:
                    description: The group of nodes that the rollout is working on.
                    type: string
                  groupSince:
                    description: When the current group's turn began. protect.maxWaitSeconds counts from this time.
                    type: string
                    format: date-time
                  groups:
                    description: Progress of up to 100 groups of nodes, with the finished groups last.
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          description: The groupBy label and the value that identify this group of nodes.
                          type: string
                        canary:
                          description: Whether the group's nodes are canaries.
                          type: boolean
                        done:
                          description: How many of the group's nodes have the change.
                          type: integer
                        underWay:
                          description: How many of the group's nodes are being changed now.
                          type: integer
                        waiting:
                          description: How many of the group's nodes have not started yet.
                          type: integer
                        setAside:
                          description: How many of the group's nodes have failed or are quarantined.
                          type: integer
                      required:
                      - name
                      - canary
                      - done
                      - underWay
                      - waiting
                      - setAside
                  waits:
                    description: The nodes that are waiting, grouped by up to 30 reasons.
                    type: array
                    items:
                      type: object
                      properties:
                        reason:
                          description: What these nodes are waiting for.
                          type: string
                        count:
                          description: How many nodes are waiting for this reason.
                          type: integer
                        nodes:
                          description: Names of up to 20 of the nodes that are waiting for this reason.
                          type: array
                          items:
                            type: string
                      required:
                      - reason
                      - count
                      - nodes
                required:
                - version
                - phase
              state:
                description: '`ready` once every pod is up to date and ready, and `notReady` until then. `ignored` while another
                  resource or operator manages these components.'
                type: string
                enum:
                - ready
                - notReady
                - ignored
              namespace:
                description: The operand namespace, in which the components' pods run.
                type: string
              pods:
                description: Ready pods out of desired pods, over all components.
                type: string
              components:
                description: Pod counts for each component.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: Name of the component.
                      type: string
                    desired:
                      description: How many pods the component should have.
                      type: integer
                    ready:
                      description: How many of the component's pods are ready.
                      type: integer
                    updated:
                      description: How many of the component's pods run the current spec.
                      type: integer
                  required:
                  - name
                  - desired
                  - ready
                  - updated
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              probeFailures:
                description: The most recent probe failure of each stuck pod, by the pod's UID. The value is empty if no Event
                  reported one.
                type: object
                additionalProperties:
                  type: string
                nullable: true
            nullable: true
            default:
              observedGeneration: -1
