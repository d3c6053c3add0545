apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpolicies.gpusteward.dev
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
    kind: ClusterPolicy
    listKind: ClusterPolicyList
    plural: clusterpolicies
    singular: clusterpolicy
    shortNames:
    - gscp
    categories:
    - gpusteward
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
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
        description: The device-plugin stack of NVIDIA's node software.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              driver:
                description: The GPU driver.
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
                    description: 'Deploy it. Turning this off removes it, but never from under a job that needs it. Default:
                      true.'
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
                    - message: an image with a tag or digest is a whole reference, so repository and version must be left
                        out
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
                  useNvidiaDriverCRD:
                    description: 'Leave the driver to NVIDIADriver resources. Default: false.'
                    type: boolean
                  upgradePolicy:
                    description: How the driver is upgraded.
                    type: object
                    properties:
                      autoUpgrade:
                        description: 'Upgrade node by node. Without it, a node keeps its driver until you delete the pod.
                          Default: false.'
                        type: boolean
                      maxParallelUpgrades:
                        description: 'How many nodes upgrade at once. 0 means no limit. Default: 1.'
                        type: integer
                        minimum: 0
                      maxUnavailable:
                        description: 'No upgrade starts while this many nodes are cordoned or not ready. A percentage rounds
                          up. Default: "25%".'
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
                            description: 'Start nothing, and give back the nodes that have not been changed yet. Default:
                              false.'
                            type: boolean
                        nullable: true
                    nullable: true
                  repoConfig:
                    description: Package repositories for the build.
                    type: object
                    properties:
                      configMapName:
                        description: Name of a ConfigMap in the operand namespace.
                        type: string
                        maxLength: 253
                        pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                    nullable: true
                  virtualTopology:
                    description: The topology of a vGPU guest.
                    type: object
                    properties:
                      config:
                        description: A ConfigMap with the key nvidia-topologyd.conf.
                        type: string
                        maxLength: 253
                        pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                    nullable: true
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              gds:
                description: GPUDirect Storage, in the driver's pod.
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
                description: GDRCopy, in the driver's pod.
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
              toolkit:
                description: The container toolkit.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia/k8s".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "container-toolkit".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'A tag, a digest, or tag@digest. Default: "v1.20.0".'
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
                      true.'
                    type: boolean
                  args:
                    description: Arguments for its main program.
                    type: array
                    items:
                      type: string
                  hostNetwork:
                    description: 'Its pods use the host''s network. Default: false.'
                    type: boolean
                  installDir:
                    description: 'Where the toolkit goes on the host. Default: "/usr/local/nvidia".'
                    type: string
                    maxLength: 1024
                    pattern: ^/[-._A-Za-z0-9/]*$
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              validator:
                description: Proves that each node works. Other pods wait for it.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "gpu-operator".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'A tag, a digest, or tag@digest. Default: "v26.7.0".'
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
                      true.'
                    type: boolean
                  hostNetwork:
                    description: 'Its pods use the host''s network. Default: false.'
                    type: boolean
                  driver:
                    description: The step that checks the driver.
                    type: object
                    properties:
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
                    nullable: true
                  toolkit:
                    description: The step that checks the toolkit.
                    type: object
                    properties:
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
                    nullable: true
                  cuda:
                    description: The step that runs a CUDA program.
                    type: object
                    properties:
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
                    nullable: true
                  plugin:
                    description: The step that checks the device plugin.
                    type: object
                    properties:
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
                    nullable: true
                  vfioPCI:
                    description: The step that checks passthrough.
                    type: object
                    properties:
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
                    nullable: true
                  vgpuManager:
                    description: The step that checks vGPU's driver.
                    type: object
                    properties:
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
                    nullable: true
                  vgpuDevices:
                    description: The step that checks the vGPUs.
                    type: object
                    properties:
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
                    nullable: true
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              devicePlugin:
                description: The device plugin.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "k8s-device-plugin".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'A tag, a digest, or tag@digest. Default: "v0.20.0".'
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
                      true.'
                    type: boolean
                  args:
                    description: Arguments for its main program.
                    type: array
                    items:
                      type: string
                  hostNetwork:
                    description: 'Its pods use the host''s network. Default: false.'
                    type: boolean
                  config:
                    description: Its configurations, as for time-slicing.
                    type: object
                    properties:
                      name:
                        description: Name of a ConfigMap in the operand namespace. Empty means none.
                        type: string
                        maxLength: 253
                        pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                      default:
                        description: The key for nodes without the label nvidia.com/device-plugin.config.
                        type: string
                    nullable: true
                  mps:
                    description: The MPS control daemon, for a configuration that shares by MPS.
                    type: object
                    properties:
                      root:
                        description: 'Where its pipes and logs go on the host. Default: "/run/nvidia/mps".'
                        type: string
                        maxLength: 1024
                        pattern: ^/[-._A-Za-z0-9/]*$
                    nullable: true
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              gfd:
                description: GPU feature discovery.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "k8s-device-plugin".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'A tag, a digest, or tag@digest. Default: "v0.20.0".'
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
                      true.'
                    type: boolean
                  args:
                    description: Arguments for its main program.
                    type: array
                    items:
                      type: string
                  hostNetwork:
                    description: 'Its pods use the host''s network. Default: false.'
                    type: boolean
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              dcgm:
                description: DCGM as a service of its own.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia/cloud-native".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "dcgm".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'A tag, a digest, or tag@digest. Default: "4.6.0-1-ubuntu24.04".'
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
                  args:
                    description: Arguments for its main program.
                    type: array
                    items:
                      type: string
                  hostNetwork:
                    description: 'Its pods use the host''s network. Default: false.'
                    type: boolean
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              dcgmExporter:
                description: GPU metrics for Prometheus.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia/k8s".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "dcgm-exporter".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'A tag, a digest, or tag@digest. Default: "4.6.0-4.8.3-distroless".'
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
                      true.'
                    type: boolean
                  args:
                    description: Arguments for its main program.
                    type: array
                    items:
                      type: string
                  hostNetwork:
                    description: 'Its pods use the host''s network. Default: false.'
                    type: boolean
                  config:
                    description: The metrics to export, under the key dcgm-metrics.csv.
                    type: object
                    properties:
                      name:
                        description: Name of a ConfigMap in the operand namespace. Empty means none.
                        type: string
                        maxLength: 253
                        pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                    nullable: true
                  enablePodLabels:
                    description: 'Add the labels of the pod that uses a GPU to its metrics. Default: false.'
                    type: boolean
                  enablePodUID:
                    description: 'Add that pod''s UID to its metrics. Default: false.'
                    type: boolean
                  podLabelAllowlistRegex:
                    description: Add only the pod labels that match one of these.
                    type: array
                    items:
                      type: string
                  annotations:
                    description: For its pods.
                    type: object
                    additionalProperties:
                      type: string
                    nullable: true
                  hostPID:
                    description: 'Its pods see the host''s processes. Default: false.'
                    type: boolean
                  hpcJobMapping:
                    description: For Slurm and the like.
                    type: object
                    properties:
                      enabled:
                        description: 'Add the IDs of HPC jobs to the metrics. Default: false.'
                        type: boolean
                      directory:
                        description: 'Where the scheduler writes them. Default: "/var/lib/dcgm-exporter/job-mapping".'
                        type: string
                        maxLength: 1024
                        pattern: ^/[-._A-Za-z0-9/]*$
                    nullable: true
                  service:
                    description: The exporter's Service.
                    type: object
                    properties:
                      type:
                        description: 'Type of the Service. Default: "ClusterIP".'
                        type: string
                        enum:
                        - ClusterIP
                        - NodePort
                        - LoadBalancer
                      internalTrafficPolicy:
                        description: 'With Local, a client reaches the exporter of its own node. Default: "Cluster".'
                        type: string
                        enum:
                        - Cluster
                        - Local
                    nullable: true
                  serviceMonitor:
                    description: For the Prometheus operator.
                    type: object
                    properties:
                      enabled:
                        description: 'Make a ServiceMonitor, if the cluster has that kind. Default: true.'
                        type: boolean
                      interval:
                        description: 'Time between scrapes. Default: "15s".'
                        type: string
                        maxLength: 32
                        pattern: ^([0-9]+(ms|s|m|h))+$
                      scrapeTimeout:
                        description: 'How long a scrape may take. Default: "10s".'
                        type: string
                        maxLength: 32
                        pattern: ^([0-9]+(ms|s|m|h))+$
                      honorLabels:
                        description: 'Let the exporter''s labels win over the target''s. Default: false.'
                        type: boolean
                      additionalLabels:
                        description: Labels by which a Prometheus selects it.
                        type: object
                        additionalProperties:
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                        maxProperties: 64
                        nullable: true
                      relabelings:
                        description: Prometheus relabelings of the target.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              migManager:
                description: The MIG manager.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia/cloud-native".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "k8s-mig-manager".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'A tag, a digest, or tag@digest. Default: "v0.15.0".'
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
                      true.'
                    type: boolean
                  args:
                    description: Arguments for its main program.
                    type: array
                    items:
                      type: string
                  hostNetwork:
                    description: 'Its pods use the host''s network. Default: false.'
                    type: boolean
                  config:
                    description: MIG layouts of your own, under the key config.yaml.
                    type: object
                    properties:
                      name:
                        description: Name of a ConfigMap in the operand namespace. Empty means none.
                        type: string
                        maxLength: 253
                        pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                      default:
                        description: 'With all-disabled, a MIG-capable node without a MIG configuration gets that one. Default:
                          "all-disabled".'
                        type: string
                        enum:
                        - all-disabled
                        - ''
                    nullable: true
                  gpuClientsConfig:
                    description: Host services to stop for a MIG change, under the key clients.yaml.
                    type: object
                    properties:
                      name:
                        description: Name of a ConfigMap in the operand namespace. Empty means none.
                        type: string
                        maxLength: 253
                        pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                    nullable: true
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              mig:
                description: Multi-instance GPUs.
                type: object
                properties:
                  strategy:
                    description: 'How MIG devices are advertised. Default: "single".'
                    type: string
                    enum:
                    - none
                    - single
                    - mixed
                nullable: true
              cdi:
                description: How GPUs get into containers.
                type: object
                properties:
                  enabled:
                    description: 'Give containers their GPUs through the Container Device Interface. Default: true.'
                    type: boolean
                  nriPluginEnabled:
                    description: 'With CDI, use an NRI plugin and leave the runtime''s configuration alone. Default: false.'
                    type: boolean
                nullable: true
              operator:
                description: Settings that several components share.
                type: object
                properties:
                  runtimeClass:
                    description: 'The RuntimeClass of the operands that use a GPU. Default: "nvidia".'
                    type: string
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                nullable: true
              daemonsets:
                description: Settings for every DaemonSet.
                type: object
                properties:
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
                  updateStrategy:
                    description: 'How pods are replaced. The driver''s follow its upgradePolicy instead. Default: "RollingUpdate".'
                    type: string
                    enum:
                    - RollingUpdate
                    - OnDelete
                  rollingUpdate:
                    description: For RollingUpdate.
                    type: object
                    properties:
                      maxUnavailable:
                        description: 'How many pods of one DaemonSet are replaced at a time. Default: 1.'
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^([0-9]+|(100|[0-9]{1,2})%)$
                        x-kubernetes-int-or-string: true
                    nullable: true
                nullable: true
              hostPaths:
                description: Where things are on the nodes.
                type: object
                properties:
                  rootFS:
                    description: 'The host''s root file system. Default: "/".'
                    type: string
                    maxLength: 1024
                    pattern: ^/[-._A-Za-z0-9/]*$
                  driverInstallDir:
                    description: 'Where a driver that someone else installs is found. Ours does not move. Default: "/run/nvidia/driver".'
                    type: string
                    maxLength: 1024
                    pattern: ^/[-._A-Za-z0-9/]*$
                  kubeletRootDir:
                    description: 'The kubelet''s root directory. Default: "/var/lib/kubelet".'
                    type: string
                    maxLength: 1024
                    pattern: ^/[-._A-Za-z0-9/]*$
                nullable: true
              sandboxWorkloads:
                description: Virtual machines.
                type: object
                properties:
                  enabled:
                    description: 'Label nodes for virtual machines, and run the components for them. Default: false.'
                    type: boolean
                  defaultWorkload:
                    description: 'The workload of a node without the label nvidia.com/gpu.workload.config. Default: "container".'
                    type: string
                    enum:
                    - container
                    - vm-passthrough
                    - vm-vgpu
                  mode:
                    description: 'What runs the virtual machines. Default: "kubevirt".'
                    type: string
                    enum:
                    - kubevirt
                    - kata
                nullable: true
              vfioManager:
                description: Binds GPUs for passthrough.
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
                  enabled:
                    description: 'Deploy it. Turning this off removes it, but never from under a job that needs it. Default:
                      false.'
                    type: boolean
                  args:
                    description: Arguments for its main program.
                    type: array
                    items:
                      type: string
                  hostNetwork:
                    description: 'Its pods use the host''s network. Default: false.'
                    type: boolean
                  driverManager:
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
                    - message: an image with a tag or digest is a whole reference, so repository and version must be left
                        out
                      rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                        == '''') && (!has(self.version) || self.version == ''''))'
                    nullable: true
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              vgpuManager:
                description: vGPU's host driver, which you build.
                type: object
                properties:
                  repository:
                    description: Registry and path of the image.
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "vgpu-manager".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: A tag, to which each node's OS is appended, or a digest.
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
                  args:
                    description: Arguments for its main program.
                    type: array
                    items:
                      type: string
                  hostNetwork:
                    description: 'Its pods use the host''s network. Default: false.'
                    type: boolean
                  driverManager:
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
                    - message: an image with a tag or digest is a whole reference, so repository and version must be left
                        out
                      rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                        == '''') && (!has(self.version) || self.version == ''''))'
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
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              vgpuDeviceManager:
                description: Makes the vGPUs.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia/cloud-native".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "vgpu-device-manager".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'A tag, a digest, or tag@digest. Default: "v0.5.0".'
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
                  args:
                    description: Arguments for its main program.
                    type: array
                    items:
                      type: string
                  hostNetwork:
                    description: 'Its pods use the host''s network. Default: false.'
                    type: boolean
                  config:
                    description: vGPU layouts, under the key config.yaml.
                    type: object
                    properties:
                      name:
                        description: Name of a ConfigMap in the operand namespace. Empty means none.
                        type: string
                        maxLength: 253
                        pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                      default:
                        description: 'The layout of a node without the label nvidia.com/vgpu.config. Default: "default".'
                        type: string
                        minLength: 1
                    nullable: true
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              sandboxDevicePlugin:
                description: The device plugin in mode kubevirt.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "kubevirt-gpu-device-plugin".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'A tag, a digest, or tag@digest. Default: "v1.6.0".'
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
                  args:
                    description: Arguments for its main program.
                    type: array
                    items:
                      type: string
                  hostNetwork:
                    description: 'Its pods use the host''s network. Default: false.'
                    type: boolean
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              kataSandboxDevicePlugin:
                description: The device plugin in mode kata.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia/cloud-native".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "nvidia-sandbox-device-plugin".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'A tag, a digest, or tag@digest. Default: "v0.0.5".'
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
                  args:
                    description: Arguments for its main program.
                    type: array
                    items:
                      type: string
                  hostNetwork:
                    description: 'Its pods use the host''s network. Default: false.'
                    type: boolean
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              ccManager:
                description: Confidential computing, in mode kata.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia/cloud-native".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "k8s-cc-manager".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'A tag, a digest, or tag@digest. Default: "v0.4.3".'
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
                  args:
                    description: Arguments for its main program.
                    type: array
                    items:
                      type: string
                  hostNetwork:
                    description: 'Its pods use the host''s network. Default: false.'
                    type: boolean
                  defaultMode:
                    description: 'The mode of a node without the label nvidia.com/cc.mode. Default: "on".'
                    type: string
                    enum:
                    - 'on'
                    - 'off'
                    - devtools
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              nodeStatusExporter:
                description: Metrics on each node's validation.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "gpu-operator".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'A tag, a digest, or tag@digest. Default: "v26.7.0".'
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
                  args:
                    description: Arguments for its main program.
                    type: array
                    items:
                      type: string
                  hostNetwork:
                    description: 'Its pods use the host''s network. Default: false.'
                    type: boolean
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              configMaps:
                description: 'ConfigMaps to make in the operand namespace, for other fields to name: the files of each.'
                type: object
                additionalProperties:
                  type: object
                  additionalProperties:
                    type: string
                nullable: true
              takeOverNodes:
                description: 'Also take the nodes that someone else''s driver or GPU plugin serves, jobs or not. Default:
                  false.'
                type: boolean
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
              containerRuntime:
                description: The runtime that one GPU node reports.
                type: object
                properties:
                  name:
                    description: containerd, crio or docker.
                    type: string
                  node:
                    description: The node that it was read from.
                    type: string
                required:
                - name
                - node
            nullable: true
            default:
              observedGeneration: -1
