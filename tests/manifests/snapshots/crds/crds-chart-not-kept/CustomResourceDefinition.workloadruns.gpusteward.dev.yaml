apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadruns.gpusteward.dev
  labels:
    app.kubernetes.io/part-of: gpusteward
  annotations:
    gpusteward.dev/schema-version: "0.3.0"
    gpusteward.dev/keep: 'false'
spec:
  group: gpusteward.dev
  scope: Namespaced
  names:
    kind: WorkloadRun
    listKind: WorkloadRunList
    plural: workloadruns
    singular: workloadrun
    shortNames:
    - gswr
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
      jsonPath: .status.conditions[?(@.type=="InProgress")].reason
    - name: Stuck
      type: integer
      jsonPath: .status.stuckPodCount
    - name: Limit
      type: string
      jsonPath: .spec.timeoutPerJob
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="InProgress")].message
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A Job with a time limit that says why it is stuck.
        type: object
        required:
        - spec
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
              jobTemplate:
                description: The Job. It gets the run's name and namespace.
                type: object
                properties:
                  metadata:
                    description: Metadata of the Job.
                    type: object
                    properties:
                      labels:
                        description: Labels of the Job.
                        type: object
                        additionalProperties:
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                        maxProperties: 64
                        nullable: true
                      annotations:
                        description: Annotations of the Job.
                        type: object
                        additionalProperties:
                          type: string
                        nullable: true
                    nullable: true
                  spec:
                    description: The spec of a batch/v1 Job.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                required:
                - spec
                x-kubernetes-validations:
                - message: 'a run makes its Job once, so jobTemplate cannot change: make a new run'
                  rule: self == oldSelf
              timeoutPerJob:
                description: Time limit, such as 90s or 1h30m. It pauses while the Job is suspended or a pod is unschedulable.
                  Unset means no limit.
                type: string
                maxLength: 24
                pattern: ^[1-9][0-9]{0,5}[hms]([0-9]{1,6}[ms]){0,2}$
              schedulingStallGraceSeconds:
                description: 'How long a pod may be unschedulable or not Ready before it is reported. Default: 300.'
                type: integer
                maximum: 604800
                minimum: 0
            required:
            - jobTemplate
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
              jobName:
                description: The Job, once it has been made. It is never made again.
                type: string
              workloadStartTime:
                description: When the Job was made.
                type: string
                format: date-time
              completionTime:
                description: When the run succeeded or failed.
                type: string
                format: date-time
              schedulingBlockedSince:
                description: Since when, without a break, some pod has been unschedulable.
                type: string
                format: date-time
              workloadPodsNotReadySince:
                description: Since when, without a break, some pod has been not Ready and more than just starting.
                type: string
                format: date-time
              pausedSince:
                description: Since when the time limit has been paused.
                type: string
                format: date-time
              pausedSeconds:
                description: The length of its earlier pauses.
                type: integer
              stuckPodCount:
                description: How many pods are past the grace time.
                type: integer
              stuckPods:
                description: The first ten of them, the unschedulable first.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: Name of the pod.
                      type: string
                    uid:
                      description: Its UID.
                      type: string
                    node:
                      description: Its node, once it has one.
                      type: string
                    reason:
                      description: WorkloadSchedulingBlocked or WorkloadPodsNotReady.
                      type: string
                    message:
                      description: The cause.
                      type: string
                    since:
                      description: When it became unschedulable, or stopped being Ready.
                      type: string
                      format: date-time
                    probeFailure:
                      description: Its newest Unhealthy Event, kept after that expires. Empty if there was none to be read.
                      type: string
                  required:
                  - name
                  - uid
                  - reason
                  - message
                  - since
              causes:
                description: Up to five, the root cause first, as `why` gives them.
                type: array
                items:
                  type: object
                  properties:
                    topic:
                      description: Queue, NoPod, RefusedByKubelet, Unschedulable, CannotStart, NotReady or GPUFault.
                      type: string
                    stuck:
                      description: False for a wait that ends by itself, and for what is only worth knowing.
                      type: boolean
                    message:
                      description: What Kubernetes or the queue says.
                      type: string
                    detail:
                      description: 'What gpusteward has worked out: who has the GPUs, or a node''s fault.'
                      type: string
                    nextStep:
                      description: What to do about it.
                      type: string
                    podCount:
                      description: How many pods it is about.
                      type: integer
                    pods:
                      description: Up to three of them.
                      type: array
                      items:
                        type: string
                    nodes:
                      description: Up to three of their nodes.
                      type: array
                      items:
                        type: string
                  required:
                  - topic
                  - stuck
                  - message
            nullable: true
            default:
              observedGeneration: -1
