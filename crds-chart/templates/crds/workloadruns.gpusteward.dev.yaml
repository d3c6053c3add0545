{{- /* Written by `make generate`. Do not edit. */ -}}
{{- if .Values.crds.enabled }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadruns.gpusteward.dev
  labels:
    app.kubernetes.io/part-of: gpusteward
    {{- include "gpusteward-crds.labels" . }}
  annotations:
    gpusteward.dev/schema-version: "0.3.0"
    {{- if .Values.crds.keep }}
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    {{- else }}
    gpusteward.dev/keep: "false"
    {{- end }}
    {{- include "gpusteward-crds.annotations" . }}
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
        description: Runs a Job with a time limit, and reports why the Job is stuck.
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
                description: The Job to run. It is created with the WorkloadRun's name, in the same namespace. This field
                  cannot be changed.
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
                description: Time limit for the Job, such as 90s or 1h30m. Time during which the Job is suspended or a pod
                  is unschedulable does not count. Unset means no limit.
                type: string
                maxLength: 24
                pattern: ^[1-9][0-9]{0,5}[hms]([0-9]{1,6}[ms]){0,2}$
              schedulingStallGraceSeconds:
                description: 'How long a pod may be unschedulable or not Ready before it is reported as stuck. Default: 300.'
                type: integer
                maximum: 604800
                minimum: 0
            required:
            - jobTemplate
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
              jobName:
                description: Name of the Job, once it has been created. The Job is never recreated.
                type: string
              workloadStartTime:
                description: When the Job was created.
                type: string
                format: date-time
              completionTime:
                description: When the WorkloadRun succeeded or failed.
                type: string
                format: date-time
              schedulingBlockedSince:
                description: The time since which at least one pod has continuously been unschedulable.
                type: string
                format: date-time
              workloadPodsNotReadySince:
                description: The time since which at least one pod has continuously been not Ready, other than for a normal
                  start.
                type: string
                format: date-time
              pausedSince:
                description: When the current pause of the time limit (spec.timeoutPerJob) began. Absent while the limit is
                  running.
                type: string
                format: date-time
              pausedSeconds:
                description: Total length of the time limit's earlier pauses.
                type: integer
              stuckPodCount:
                description: How many pods have been stuck for longer than spec.schedulingStallGraceSeconds.
                type: integer
              stuckPods:
                description: Up to ten of the stuck pods, with the unschedulable ones first.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: Name of the pod.
                      type: string
                    uid:
                      description: UID of the pod.
                      type: string
                    node:
                      description: The pod's node, once the pod is scheduled.
                      type: string
                    reason:
                      description: WorkloadSchedulingBlocked if the pod is unschedulable, or WorkloadPodsNotReady if it is
                        not Ready.
                      type: string
                    message:
                      description: Why the pod is stuck.
                      type: string
                    since:
                      description: When the pod became unschedulable, or stopped being Ready.
                      type: string
                      format: date-time
                    probeFailure:
                      description: The message of the pod's most recent Unhealthy Event. It is kept after the Event expires.
                        Empty if no such Event could be read.
                      type: string
                  required:
                  - name
                  - uid
                  - reason
                  - message
                  - since
              causes:
                description: Up to five reasons why the Job is not running, with the root cause first. `gpusteward why` shows
                  the same.
                type: array
                items:
                  type: object
                  properties:
                    topic:
                      description: 'The kind of cause: Queue, NoPod, RefusedByKubelet, Unschedulable, CannotStart, NotReady
                        or GPUFault.'
                      type: string
                    stuck:
                      description: Whether this cause keeps the Job stuck. False for a wait that ends by itself, and for a
                        cause that is only informational.
                      type: boolean
                    message:
                      description: The cause, as Kubernetes or the queueing system reports it.
                      type: string
                    detail:
                      description: What gpusteward has found out in addition, such as who is using the GPUs, or which fault
                        a node has.
                      type: string
                    nextStep:
                      description: What to do about this cause.
                      type: string
                    podCount:
                      description: How many pods this cause affects.
                      type: integer
                    pods:
                      description: Names of up to three of the affected pods.
                      type: array
                      items:
                        type: string
                    nodes:
                      description: Names of up to three of the affected pods' nodes.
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
{{- end }}
