apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpuclusters.gpusteward.dev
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
        description: 'Deploys NVIDIA''s node software for GPUs that are allocated by Dynamic Resource Allocation (DRA): the
          DRA driver and related components.'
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
                description: NVIDIA's Dynamic Resource Allocation (DRA) driver and its DeviceClasses.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image, without the image''s name. Default: "nvcr.io/nvidia".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. If it has a tag or digest, it is the full image reference, and repository
                      and version must be left out. Default: "dra-driver-nvidia-gpu".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'Version of the image: a tag, a digest, or tag@digest. Default: "v0.5.0".'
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
                  featureGates:
                    description: Feature gates of the DRA driver, by name.
                    type: object
                    additionalProperties:
                      type: boolean
                    maxProperties: 64
                    nullable: true
                  gpus:
                    description: The part of the DRA driver that allocates GPUs and MIG devices.
                    type: object
                    properties:
                      kubeletPlugin:
                        description: The kubelet plugin container that allocates GPUs on each node.
                        type: object
                        properties:
                          env:
                            description: Environment variables to add. A variable with the same name as one that gpusteward
                              sets replaces that one.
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
                            description: Resource requests and limits of this container. They replace draDriver.resources.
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
                        nullable: true
                    nullable: true
                  computeDomains:
                    description: The part of the DRA driver that provides compute domains, for multi-node NVLink.
                    type: object
                    properties:
                      enabled:
                        description: 'Deploy support for compute domains, if the cluster has NVIDIA''s CRDs for them. Default:
                          true.'
                        type: boolean
                      controller:
                        description: The container of the compute domain controller.
                        type: object
                        properties:
                          env:
                            description: Environment variables to add. A variable with the same name as one that gpusteward
                              sets replaces that one.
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
                            description: Resource requests and limits of this container. They replace draDriver.resources.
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
                        nullable: true
                      kubeletPlugin:
                        description: The kubelet plugin container that serves compute domains on each node.
                        type: object
                        properties:
                          env:
                            description: Environment variables to add. A variable with the same name as one that gpusteward
                              sets replaces that one.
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
                            description: Resource requests and limits of this container. They replace draDriver.resources.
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
                        nullable: true
                    nullable: true
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              validator:
                description: The validator, which checks that each node can serve a ResourceClaim.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image, without the image''s name. Default: "nvcr.io/nvidia".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. If it has a tag or digest, it is the full image reference, and repository
                      and version must be left out. Default: "gpu-operator".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'Version of the image: a tag, a digest, or tag@digest. Default: "v26.7.0".'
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
                  hostNetwork:
                    description: 'Run this component''s pods in the host''s network namespace. Default: false.'
                    type: boolean
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              dcgm:
                description: A standalone DCGM host engine. Without it, the DCGM exporter uses an embedded one.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image, without the image''s name. Default: "nvcr.io/nvidia/cloud-native".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. If it has a tag or digest, it is the full image reference, and repository
                      and version must be left out. Default: "dcgm".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'Version of the image: a tag, a digest, or tag@digest. Default: "4.6.0-1-ubuntu24.04".'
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
                  args:
                    description: Command-line arguments for this component's main container.
                    type: array
                    items:
                      type: string
                  hostNetwork:
                    description: 'Run this component''s pods in the host''s network namespace. Default: false.'
                    type: boolean
                x-kubernetes-validations:
                - message: an image with a tag or digest is a whole reference, so repository and version must be left out
                  rule: '!has(self.image) || !self.image.matches(''[:@][^/]*$'') || ((!has(self.repository) || self.repository
                    == '''') && (!has(self.version) || self.version == ''''))'
                nullable: true
              dcgmExporter:
                description: The DCGM exporter, which serves GPU metrics to Prometheus.
                type: object
                properties:
                  repository:
                    description: 'Registry and path of the image, without the image''s name. Default: "nvcr.io/nvidia/k8s".'
                    type: string
                    maxLength: 255
                    pattern: ^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$
                  image:
                    description: 'Name of the image. If it has a tag or digest, it is the full image reference, and repository
                      and version must be left out. Default: "dcgm-exporter".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  version:
                    description: 'Version of the image: a tag, a digest, or tag@digest. Default: "4.6.0-4.8.3-distroless".'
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
                  config:
                    description: A ConfigMap that lists the metrics to export, under the key dcgm-metrics.csv.
                    type: object
                    properties:
                      name:
                        description: Name of a ConfigMap in the operand namespace. Empty means none.
                        type: string
                        maxLength: 253
                        pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                    nullable: true
                  enablePodLabels:
                    description: 'Add the labels of the pod that uses a GPU to that GPU''s metrics. Default: false.'
                    type: boolean
                  enablePodUID:
                    description: 'Add the UID of the pod that uses a GPU to that GPU''s metrics. Default: false.'
                    type: boolean
                  podLabelAllowlistRegex:
                    description: With enablePodLabels, add only the pod labels that match one of these regular expressions.
                    type: array
                    items:
                      type: string
                  annotations:
                    description: Annotations to add to the exporter's pods.
                    type: object
                    additionalProperties:
                      type: string
                    nullable: true
                  hostPID:
                    description: 'Run the exporter''s pods in the host''s PID namespace. Default: false.'
                    type: boolean
                  hpcJobMapping:
                    description: Labels GPU metrics with the jobs of an HPC scheduler such as Slurm.
                    type: object
                    properties:
                      enabled:
                        description: 'Add the IDs of HPC jobs to the metrics. Default: false.'
                        type: boolean
                      directory:
                        description: 'The host directory in which the HPC scheduler writes its GPU-to-job mapping files. Default:
                          "/var/lib/dcgm-exporter/job-mapping".'
                        type: string
                        maxLength: 1024
                        pattern: ^/[-._A-Za-z0-9/]*$
                    nullable: true
                  service:
                    description: The exporter's Service.
                    type: object
                    properties:
                      type:
                        description: 'Type of the exporter''s Service. Default: "ClusterIP".'
                        type: string
                        enum:
                        - ClusterIP
                        - NodePort
                        - LoadBalancer
                      internalTrafficPolicy:
                        description: 'Internal traffic policy of the exporter''s Service. With Local, a client reaches only
                          the exporter on its own node. Default: "Cluster".'
                        type: string
                        enum:
                        - Cluster
                        - Local
                    nullable: true
                  serviceMonitor:
                    description: The exporter's ServiceMonitor, for the Prometheus operator.
                    type: object
                    properties:
                      enabled:
                        description: 'Create a ServiceMonitor for the exporter, if the cluster has the ServiceMonitor CRD.
                          Default: true.'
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
                        description: 'If a label of the exporter conflicts with a label of the scrape target, keep the exporter''s.
                          Default: false.'
                        type: boolean
                      additionalLabels:
                        description: Labels to add to the ServiceMonitor, so that your Prometheus selects it.
                        type: object
                        additionalProperties:
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                        maxProperties: 64
                        nullable: true
                      relabelings:
                        description: Prometheus relabeling rules for the scrape target.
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
                description: Settings for the DaemonSets of all components.
                type: object
                properties:
                  labels:
                    description: Labels to add to the DaemonSets and their pods. They cannot replace a label that gpusteward
                      sets.
                    type: object
                    additionalProperties:
                      type: string
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                    maxProperties: 64
                    nullable: true
                  annotations:
                    description: Annotations to add to the DaemonSets and their pods.
                    type: object
                    additionalProperties:
                      type: string
                    nullable: true
                  tolerations:
                    description: 'Tolerations of the DaemonSets'' pods. A list given here replaces the default. Default: [{"key":
                      "nvidia.com/gpu", "operator": "Exists", "value": null, "effect": "NoSchedule", "tolerationSeconds":
                      null}].'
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
                    description: 'PriorityClass of the DaemonSets'' pods. Default: "system-node-critical".'
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                  updateStrategy:
                    description: 'Update strategy of the DaemonSets. It does not apply to the driver, whose pods are replaced
                      according to its upgradePolicy. Default: "RollingUpdate".'
                    type: string
                    enum:
                    - RollingUpdate
                    - OnDelete
                  rollingUpdate:
                    description: Settings for updateStrategy RollingUpdate.
                    type: object
                    properties:
                      maxUnavailable:
                        description: 'How many pods of one DaemonSet are replaced at a time: a count or a percentage. Default:
                          1.'
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^([0-9]+|(100|[0-9]{1,2})%)$
                        x-kubernetes-int-or-string: true
                    nullable: true
                nullable: true
              hostPaths:
                description: Paths on the nodes that the components use.
                type: object
                properties:
                  rootFS:
                    description: 'Path of the host''s root file system. Default: "/".'
                    type: string
                    maxLength: 1024
                    pattern: ^/[-._A-Za-z0-9/]*$
                  driverInstallDir:
                    description: 'Root directory, on the host, of a driver that gpusteward did not install. It does not change
                      where gpusteward installs its own driver. Default: "/run/nvidia/driver".'
                    type: string
                    maxLength: 1024
                    pattern: ^/[-._A-Za-z0-9/]*$
                  kubeletRootDir:
                    description: 'The kubelet''s root directory on the host. Default: "/var/lib/kubelet".'
                    type: string
                    maxLength: 1024
                    pattern: ^/[-._A-Za-z0-9/]*$
                nullable: true
              configMaps:
                description: ConfigMaps to create in the operand namespace, so that other fields can refer to them. Maps each
                  ConfigMap's name to its data (file name to content).
                type: object
                additionalProperties:
                  type: object
                  additionalProperties:
                    type: string
                nullable: true
              takeOverNodes:
                description: 'Also manage nodes that are already served by a driver or GPU plugin that gpusteward did not
                  install, even while workloads run on them. Default: false.'
                type: boolean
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
