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
        description: One version of the GPU driver, for one pool of nodes.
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
                description: 'Registry and path of the image. Default: "nvcr.io/nvidia".'
                type: string
                maxLength: 255
                pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
              image:
                description: 'Name of the image. With a tag or digest, all of its address. Default: "driver".'
                type: string
                maxLength: 512
                pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
              version:
                description: 'A tag, to which each node''s OS is appended, or a digest. Default: "595.91.07".'
                type: string
                maxLength: 200
                pattern: ^([A-Za-z0-9_][-._A-Za-z0-9]{0,127}|([A-Za-z0-9_][-._A-Za-z0-9]{0,127}@)?sha256:[0-9a-f]{64})?$
              imagePullPolicy:
                description: 'When the kubelet pulls the image. Default: "IfNotPresent".'
                type: string
                enum:
                - Always
                - IfNotPresent
                - Never
              imagePullSecrets:
                description: Names of Secrets in the operand namespace.
                type: array
                items:
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
              env:
                description: Environment variables. One of the same name as ours replaces it.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: Name of the variable.
                      type: string
                      maxLength: 253
                      minLength: 1
                      pattern: ^[^=]+$
                    value:
                      description: Its value.
                      type: string
                  required:
                  - name
              resources:
                description: Requests and limits of its containers.
                type: object
                properties:
                  requests:
                    description: What the container needs.
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    nullable: true
                  limits:
                    description: The most that it may use.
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
                description: 'Deploy it. Turning this off removes it, but never from under a job that needs it. Default: true.'
                type: boolean
              args:
                description: Arguments for its main program.
                type: array
                items:
                  type: string
              hostNetwork:
                description: 'Its pods use the host''s network. Default: false.'
                type: boolean
              kernelModuleType:
                description: 'Which modules to build. Default: "auto".'
                type: string
                enum:
                - auto
                - open
                - proprietary
              usePrecompiled:
                description: 'Use an image for each kernel. `version` is then a branch; without one, we deploy no driver.
                  Default: false.'
                type: boolean
              secretEnv:
                description: A Secret in the operand namespace that holds more variables.
                type: string
                maxLength: 253
                pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
              manager:
                description: Unloads the previous driver.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia/cloud-native".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "k8s-driver-manager".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'A tag, a digest, or tag@digest. Default: "v0.12.0".'
                    type: string
                    maxLength: 200
                    pattern: ^([A-Za-z0-9_][-._A-Za-z0-9]{0,127}|([A-Za-z0-9_][-._A-Za-z0-9]{0,127}@)?sha256:[0-9a-f]{64})?$
                  imagePullPolicy:
                    description: 'When the kubelet pulls the image. Default: "IfNotPresent".'
                    type: string
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                  imagePullSecrets:
                    description: Names of Secrets in the operand namespace.
                    type: array
                    items:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  env:
                    description: Environment variables. One of the same name as ours replaces it.
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                          maxLength: 253
                          minLength: 1
                          pattern: ^[^=]+$
                        value:
                          description: Its value.
                          type: string
                      required:
                      - name
                  resources:
                    description: Requests and limits of its containers.
                    type: object
                    properties:
                      requests:
                        description: What the container needs.
                        type: object
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        nullable: true
                      limits:
                        description: The most that it may use.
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
                description: How long the driver may build.
                type: object
                properties:
                  initialDelaySeconds:
                    description: 'Time before the first check. Default: 60.'
                    type: integer
                    minimum: 0
                  periodSeconds:
                    description: 'Time between checks. Default: 10.'
                    type: integer
                    minimum: 1
                  timeoutSeconds:
                    description: 'How long a check may take. Default: 60.'
                    type: integer
                    minimum: 1
                  failureThreshold:
                    description: 'Failed checks after which the container restarts. Default: 120.'
                    type: integer
                    minimum: 1
                nullable: true
              rdma:
                description: GPUDirect RDMA.
                type: object
                properties:
                  enabled:
                    description: 'Load nvidia-peermem, for GPUDirect RDMA. Default: false.'
                    type: boolean
                  useHostMofed:
                    description: 'The network driver is installed on the host. Default: false.'
                    type: boolean
                nullable: true
              kernelModuleConfig:
                description: Module parameters, such as nvidia.conf.
                type: object
                properties:
                  name:
                    description: Name of a ConfigMap in the operand namespace. Empty means none.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                nullable: true
              certConfig:
                description: Certificates that the package manager trusts.
                type: object
                properties:
                  name:
                    description: Name of a ConfigMap in the operand namespace. Empty means none.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                nullable: true
              licensingConfig:
                description: The licence of a vGPU guest driver.
                type: object
                properties:
                  secretName:
                    description: A Secret in the operand namespace with the key gridd.conf.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                  configMapName:
                    description: A ConfigMap with the same keys, if there is no Secret.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                  nlsEnabled:
                    description: 'It also has the key client_configuration_token.tok. Default: true.'
                    type: boolean
                nullable: true
              default:
                description: 'Take the GPU nodes that no other driver selects. Default: false.'
                type: boolean
              nodeSelector:
                description: Labels of its nodes. Empty selects every GPU node.
                type: object
                additionalProperties:
                  type: string
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                maxProperties: 64
                nullable: true
              driverType:
                description: 'vgpu is a guest driver. We do not deploy vgpu-host-manager. Default: "gpu".'
                type: string
                enum:
                - gpu
                - vgpu
                - vgpu-host-manager
              upgradePolicy:
                description: How the driver is upgraded.
                type: object
                properties:
                  autoUpgrade:
                    description: 'Upgrade node by node. Without it, a node keeps its driver until you delete the pod. Default:
                      true.'
                    type: boolean
                  maxParallelUpgrades:
                    description: 'How many nodes upgrade at once. 0 means no limit. Default: 1.'
                    type: integer
                    minimum: 0
                  maxUnavailable:
                    description: 'No upgrade starts while this many nodes are cordoned or not ready. A percentage rounds up.
                      Default: "25%".'
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: ^([0-9]+|(100|[0-9]{1,2})%)$
                    x-kubernetes-int-or-string: true
                  waitForCompletion:
                    description: Work that may finish before any pod is evicted.
                    type: object
                    properties:
                      podSelector:
                        description: Label selector of the pods to wait for. Empty means no wait.
                        type: string
                      timeoutSeconds:
                        description: 'How long to wait before going on. 0 means no limit. Default: 0.'
                        type: integer
                        minimum: 0
                    nullable: true
                  podDeletion:
                    description: How GPU pods are evicted.
                    type: object
                    properties:
                      force:
                        description: 'Also evict pods that no controller would replace. Default: false.'
                        type: boolean
                      timeoutSeconds:
                        description: 'How long the pods may take to go. 0 means no limit. Default: 300.'
                        type: integer
                        minimum: 0
                      deleteEmptyDir:
                        description: 'Also evict pods with an emptyDir on disk, whose data is lost. Default: false.'
                        type: boolean
                    nullable: true
                  drain:
                    description: The drain that may follow a failed eviction.
                    type: object
                    properties:
                      force:
                        description: 'Also evict pods that no controller would replace. Default: false.'
                        type: boolean
                      timeoutSeconds:
                        description: 'How long the pods may take to go. 0 means no limit. Default: 300.'
                        type: integer
                        minimum: 0
                      deleteEmptyDir:
                        description: 'Also evict pods with an emptyDir on disk, whose data is lost. Default: false.'
                        type: boolean
                      enable:
                        description: 'Drain the node if evicting its GPU pods fails. Default: false.'
                        type: boolean
                      podSelector:
                        description: Label selector of the pods to evict. Empty means all.
                        type: string
                    nullable: true
                  rollout:
                    description: In which order, and when, the nodes go.
                    type: object
                    properties:
                      groupBy:
                        description: A node label. The nodes of one value finish before the next.
                        type: string
                        maxLength: 317
                        pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?$
                      protect:
                        description: Jobs that are waited for. Their nodes take no slot meanwhile.
                        type: object
                        properties:
                          podSelector:
                            description: Label selector of the pods to wait for.
                            type: string
                            maxLength: 1024
                            minLength: 1
                          maxWaitSeconds:
                            description: 'How long a group waits before they are evicted. 0 means no limit. Default: 0.'
                            type: integer
                            maximum: 31622400
                            minimum: 0
                          maxWaiting:
                            description: How many waiting nodes are cordoned, to keep new work off. Unset means maxUnavailable.
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^([0-9]+|(100|[0-9]{1,2})%)$
                            x-kubernetes-int-or-string: true
                        required:
                        - podSelector
                      canary:
                        description: Nodes that prove each version before the others get it.
                        type: object
                        properties:
                          nodeSelector:
                            description: Labels of the nodes that go first.
                            type: object
                            additionalProperties:
                              type: string
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                            maxProperties: 64
                            minProperties: 1
                            nullable: true
                          soakSeconds:
                            description: 'How long they must then stay healthy. Default: 3600.'
                            type: integer
                            maximum: 2592000
                            minimum: 1
                          promote:
                            description: 'Manual also waits for `rollout promote`. Default: "Automatic".'
                            type: string
                            enum:
                            - Automatic
                            - Manual
                        required:
                        - nodeSelector
                      maintenanceWindows:
                        description: When a node may start. Empty is always.
                        type: array
                        items:
                          type: object
                          properties:
                            days:
                              description: The days on which it opens. Empty is every day.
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
                              description: When it opens, as HH:MM.
                              type: string
                              pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                            end:
                              description: When it closes. If that is not after the start, it is on the next day.
                              type: string
                              pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                            timeZone:
                              description: 'An IANA name, such as Europe/Berlin. Default: "UTC".'
                              type: string
                              maxLength: 64
                          required:
                          - start
                          - end
                        maxItems: 32
                      paused:
                        description: 'Start nothing, and give back the nodes that have not been changed yet. Default: false.'
                        type: boolean
                    nullable: true
                nullable: true
              repoConfig:
                description: Package repositories for the build.
                type: object
                properties:
                  name:
                    description: Name of a ConfigMap in the operand namespace. Empty means none.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                nullable: true
              virtualTopologyConfig:
                description: The topology of a vGPU guest, under the key nvidia-topologyd.conf.
                type: object
                properties:
                  name:
                    description: Name of a ConfigMap in the operand namespace. Empty means none.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                nullable: true
              gds:
                description: GPUDirect Storage.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia/cloud-native".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "nvidia-fs".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'A tag, a digest, or tag@digest. Default: "2.29.4".'
                    type: string
                    maxLength: 200
                    pattern: ^([A-Za-z0-9_][-._A-Za-z0-9]{0,127}|([A-Za-z0-9_][-._A-Za-z0-9]{0,127}@)?sha256:[0-9a-f]{64})?$
                  imagePullPolicy:
                    description: 'When the kubelet pulls the image. Default: "IfNotPresent".'
                    type: string
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                  imagePullSecrets:
                    description: Names of Secrets in the operand namespace.
                    type: array
                    items:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  env:
                    description: Environment variables. One of the same name as ours replaces it.
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                          maxLength: 253
                          minLength: 1
                          pattern: ^[^=]+$
                        value:
                          description: Its value.
                          type: string
                      required:
                      - name
                  resources:
                    description: Requests and limits of its containers.
                    type: object
                    properties:
                      requests:
                        description: What the container needs.
                        type: object
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        nullable: true
                      limits:
                        description: The most that it may use.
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
                    description: 'Deploy it. Turning this off removes it, but never from under a job that needs it. Default:
                      false.'
                    type: boolean
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              gdrcopy:
                description: GDRCopy.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia/cloud-native".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "gdrdrv".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'A tag, a digest, or tag@digest. Default: "v2.6".'
                    type: string
                    maxLength: 200
                    pattern: ^([A-Za-z0-9_][-._A-Za-z0-9]{0,127}|([A-Za-z0-9_][-._A-Za-z0-9]{0,127}@)?sha256:[0-9a-f]{64})?$
                  imagePullPolicy:
                    description: 'When the kubelet pulls the image. Default: "IfNotPresent".'
                    type: string
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                  imagePullSecrets:
                    description: Names of Secrets in the operand namespace.
                    type: array
                    items:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  env:
                    description: Environment variables. One of the same name as ours replaces it.
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                          maxLength: 253
                          minLength: 1
                          pattern: ^[^=]+$
                        value:
                          description: Its value.
                          type: string
                      required:
                      - name
                  resources:
                    description: Requests and limits of its containers.
                    type: object
                    properties:
                      requests:
                        description: What the container needs.
                        type: object
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        nullable: true
                      limits:
                        description: The most that it may use.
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
                    description: 'Deploy it. Turning this off removes it, but never from under a job that needs it. Default:
                      false.'
                    type: boolean
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              labels:
                description: For the DaemonSets and their pods. They cannot replace one of ours.
                type: object
                additionalProperties:
                  type: string
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                maxProperties: 64
                nullable: true
              annotations:
                description: For the DaemonSets and their pods.
                type: object
                additionalProperties:
                  type: string
                nullable: true
              tolerations:
                description: 'What the pods tolerate. A list given here replaces the default. Default: [{"key": "nvidia.com/gpu",
                  "operator": "Exists", "value": null, "effect": "NoSchedule", "tolerationSeconds": null}].'
                type: array
                items:
                  type: object
                  properties:
                    key:
                      description: Taint key. None, with operator Exists, matches every taint.
                      type: string
                    operator:
                      description: How the value is compared.
                      type: string
                      enum:
                      - Exists
                      - Equal
                    value:
                      description: Taint value, for operator Equal.
                      type: string
                    effect:
                      description: Taint effect. None matches every effect.
                      type: string
                      enum:
                      - ''
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                    tolerationSeconds:
                      description: How long a NoExecute taint is tolerated.
                      type: integer
              priorityClassName:
                description: 'Priority class of the pods. Default: "system-node-critical".'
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
                description: The generation that this status describes.
                type: integer
              conditions:
                description: Ready means accepted and applied. Slow work has conditions of its own.
                type: array
                items:
                  type: object
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    message:
                      description: The cause, as a sentence.
                      type: string
                    lastTransitionTime:
                      description: When the status last changed.
                      type: string
                      format: date-time
                    observedGeneration:
                      description: The generation that it was judged on.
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
                description: The rollout over the nodes.
                type: object
                properties:
                  version:
                    description: Stands for what is rolled out. A promotion names it.
                    type: string
                  phase:
                    description: Where it stands.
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
                    description: Why, and which jobs cannot be spared a second interruption.
                    type: string
                  startedAt:
                    description: When this version was first seen.
                    type: string
                    format: date-time
                  soakingSince:
                    description: When the canaries were all done and healthy.
                    type: string
                    format: date-time
                  haltedBy:
                    description: What went wrong on a canary. It stands for this version.
                    type: string
                  promoted:
                    description: Whether this version is past its canaries.
                    type: boolean
                  group:
                    description: The group whose turn it is.
                    type: string
                  groupSince:
                    description: Since when. maxWaitSeconds counts from here.
                    type: string
                    format: date-time
                  groups:
                    description: Up to 100, finished ones last.
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          description: Its label and value.
                          type: string
                        canary:
                          description: Whether its nodes are canaries.
                          type: boolean
                        done:
                          description: How many of its nodes have the change.
                          type: integer
                        underWay:
                          description: How many are getting it.
                          type: integer
                        waiting:
                          description: How many have yet to start.
                          type: integer
                        setAside:
                          description: How many have failed or are quarantined.
                          type: integer
                      required:
                      - name
                      - canary
                      - done
                      - underWay
                      - waiting
                      - setAside
                  waits:
                    description: The waiting nodes, by up to 30 reasons.
                    type: array
                    items:
                      type: object
                      properties:
                        reason:
                          description: What they wait for.
                          type: string
                        count:
                          description: How many nodes.
                          type: integer
                        nodes:
                          description: Up to 20 of them.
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
                description: '`ready` once every pod is current and ready; `ignored` while something else is in charge.'
                type: string
                enum:
                - ready
                - notReady
                - ignored
              namespace:
                description: Where the operands run.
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
                      description: The component.
                      type: string
                    desired:
                      description: How many pods it should have.
                      type: integer
                    ready:
                      description: How many are ready.
                      type: integer
                    updated:
                      description: How many run the current spec.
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
                description: What a probe of the stuck pod last said, by the pod's UID. Empty if no Event tells.
                type: object
                additionalProperties:
                  type: string
                nullable: true
            nullable: true
            default:
              observedGeneration: -1
