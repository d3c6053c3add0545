apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpuclusters.gpusteward.dev
  labels:
    app.kubernetes.io/part-of: gpusteward
  annotations:
    gpusteward.dev/schema-version: "0.3.0"
    gpusteward.dev/keep: 'false'
spec:
  group: gpusteward.dev
  scope: Cluster
  names:
    kind: GPUCluster
    listKind: GPUClusterList
    plural: gpuclusters
    singular: gpucluster
    shortNames:
    - gsgc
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
        description: The DRA stack of NVIDIA's node software.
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
              draDriver:
                description: The DRA driver and its DeviceClasses.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image. Default: "nvcr.io/nvidia".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. With a tag or digest, all of its address. Default: "dra-driver-nvidia-gpu".'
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
                      true.'
                    type: boolean
                  featureGates:
                    description: Its feature gates.
                    type: object
                    additionalProperties:
                      type: boolean
                    maxProperties: 64
                    nullable: true
                  gpus:
                    description: GPUs and MIG devices.
                    type: object
                    properties:
                      kubeletPlugin:
                        description: The container that serves GPUs.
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
                          resources:
                            description: Requests and limits, in place of those of draDriver.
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
                        nullable: true
                    nullable: true
                  computeDomains:
                    description: Multi-node NVLink.
                    type: object
                    properties:
                      enabled:
                        description: 'Deploy compute domains, if the cluster has NVIDIA''s CRDs for them. Default: true.'
                        type: boolean
                      controller:
                        description: Their controller.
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
                          resources:
                            description: Requests and limits, in place of those of draDriver.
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
                        nullable: true
                      kubeletPlugin:
                        description: The container that serves them on a node.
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
                          resources:
                            description: Requests and limits, in place of those of draDriver.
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
                        nullable: true
                    nullable: true
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              validator:
                description: Proves that each node can serve a claim.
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
