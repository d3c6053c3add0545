apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodehistories.gpusteward.dev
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
    kind: NodeHistory
    listKind: NodeHistoryList
    plural: nodehistories
    singular: nodehistory
    shortNames:
    - gsnh
    categories:
    - gpusteward
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Gone
      type: date
      jsonPath: .spec.nodeGoneAt
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: What has happened to the node of its name. gpusteward writes it.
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
              entries:
                description: The oldest first.
                type: array
                items:
                  type: object
                  properties:
                    id:
                      description: For a fault, the id of its event.
                      type: string
                    kind:
                      description: What it is about.
                      type: string
                      enum:
                      - fault
                      - repair
                      - upgrade
                      - setup
                      - maintenance
                    reason:
                      description: The fault, the remedy, the driver, the package or a maintenance's reason.
                      type: string
                    start:
                      description: When it began.
                      type: string
                      format: date-time
                    end:
                      description: When it ended. Absent while it lasts.
                      type: string
                      format: date-time
                    outcome:
                      description: How it ended. The first four are a fault's.
                      type: string
                      enum:
                      - repaired
                      - cleared
                      - superseded
                      - dropped
                      - succeeded
                      - failed
                      - withdrawn
                      - replaced
                      - unknown
                    message:
                      description: Why.
                      type: string
                    by:
                      description: Kind/name of the resource that it was for.
                      type: string
                    event:
                      description: For a repair, the id of its fault.
                      type: string
                    approvalId:
                      description: For a repair, what allowed it.
                      type: string
                    gpuBDF:
                      description: PCI address of the GPU, if known.
                      type: string
                    gpuUUID:
                      description: UUID of the GPU, if known.
                      type: string
                    gpuSerial:
                      description: Serial number of the GPU, if known.
                      type: string
                    machine:
                      description: The Node's system UUID, or else its provider ID or its UID.
                      type: string
                  required:
                  - id
                  - kind
                  - reason
                  - start
                maxItems: 100
              omittedEntries:
                description: How many older ones were dropped.
                type: integer
              nodeGoneAt:
                description: Since when no Node has had its name.
                type: string
                format: date-time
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
            nullable: true
            default:
              observedGeneration: -1
