apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: plannedmaintenances.gpusteward.dev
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
    kind: PlannedMaintenance
    listKind: PlannedMaintenanceList
    plural: plannedmaintenances
    singular: plannedmaintenance
    shortNames:
    - gspm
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
      jsonPath: .status.conditions[?(@.type=="Complete")].reason
    - name: Selected
      type: integer
      jsonPath: .status.selectedNodes
    - name: Complete
      type: integer
      jsonPath: .status.completeNodes
    - name: Failed
      type: integer
      jsonPath: .status.failedNodes
    - name: Reason
      type: string
      jsonPath: .spec.reason
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Complete")].message
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Work that is done once, on drained nodes.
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
              nodeSelector:
                description: Labels of its nodes, which are chosen once.
                type: object
                additionalProperties:
                  type: string
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                maxProperties: 64
                minProperties: 1
                nullable: true
              reason:
                description: Why, such as a ticket. It goes into each node's history.
                type: string
                maxLength: 200
              maxUnavailable:
                description: 'How many nodes are out at once, failed ones included: a count, or a percentage rounded up. Default:
                  1.'
                anyOf:
                - type: integer
                - type: string
                pattern: ^([0-9]+|(100|[0-9]{1,2})%)$
                x-kubernetes-int-or-string: true
              packages:
                description: What each drained node runs, in this order. No uninstall step is run.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: Name under which each node records the package.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    image:
                      description: Its image. Without a tag or a digest, the version is the tag.
                      type: string
                      maxLength: 512
                      pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                    version:
                      description: A node that has another version, or none, runs the package.
                      type: string
                      pattern: ^[A-Za-z0-9_][-._A-Za-z0-9]{0,127}$
                    command:
                      description: What to run. Unset means the image's entry point.
                      type: array
                      items:
                        type: string
                      maxItems: 256
                      minItems: 1
                    env:
                      description: Variables, beside NODE_NAME.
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
                      description: Requests and limits of its container.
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
                    privileged:
                      description: 'Run privileged, in the host''s PID and network namespaces, with the host''s root at /host.
                        Default: false.'
                      type: boolean
                    drain:
                      description: 'Cordon the node and evict its workloads first. Default: false.'
                      type: boolean
                    reboot:
                      description: 'Drain the node first, and reboot it before anything else runs there. Default: false.'
                      type: boolean
                    timeoutSeconds:
                      description: 'How long its drain may take, and then how long its Job may. Default: 3600.'
                      type: integer
                      maximum: 86400
                      minimum: 1
                    uninstall:
                      description: Undoes the package when the NodeSetup is deleted.
                      type: object
                      properties:
                        command:
                          description: Runs in the package's image, with the rest of the package's settings.
                          type: array
                          items:
                            type: string
                          maxItems: 256
                          minItems: 1
                      required:
                      - command
                  required:
                  - name
                  - image
                  - version
                maxItems: 32
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              reboot:
                description: 'Then reboot it. Default: false.'
                type: boolean
              migConfig:
                description: Then give it this MIG layout.
                type: string
                maxLength: 63
                minLength: 1
                pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
              hold:
                description: 'Then keep it drained until `maintenance finish`. Default: false.'
                type: boolean
              verify:
                description: A Job that must pass before the node is given back.
                type: object
                properties:
                  image:
                    description: Its image.
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  pullPolicy:
                    description: 'When the kubelet pulls it. Default: "IfNotPresent".'
                    type: string
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                  command:
                    description: Replaces the image's entry point.
                    type: array
                    items:
                      type: string
                    maxItems: 64
                  env:
                    description: Added to NODE_NAME, GPU_BDF and GPU_UUID.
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
                    maxItems: 64
                  resources:
                    description: Its requests and limits, such as a GPU.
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
                  privileged:
                    description: 'Run it privileged, which shows it the node''s devices. Default: false.'
                    type: boolean
                  runtimeClassName:
                    description: Its RuntimeClass, such as nvidia.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                required:
                - image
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
              rebootWith:
                description: How a node is rebooted.
                type: object
                properties:
                  timeoutSeconds:
                    description: 'How long the node may take to be Ready in a new boot. Default: 1200.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                  image:
                    description: 'An image with a shell. Default: "docker.io/library/busybox:1.37.0".'
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  pullPolicy:
                    description: 'When the kubelet pulls it. Default: "IfNotPresent".'
                    type: string
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                  command:
                    description: 'It runs privileged, among the host''s processes, with the host''s root at /host. Default:
                      ["chroot", "/host", "reboot"].'
                    type: array
                    items:
                      type: string
                    maxItems: 64
                    minItems: 1
                  talosctlImage:
                    description: On Talos, it runs in place of the default command. By default Sidero's, in the node's version.
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                nullable: true
              timeouts:
                description: Time limits.
                type: object
                properties:
                  drainSeconds:
                    description: 'After this long the node is given back, and counts as failed. Default: 3600.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                  migSeconds:
                    description: 'How long the MIG manager may take. Default: 1200.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                  stackSeconds:
                    description: 'How long the operands and the GPUs may take to come back. Default: 900.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                  verifySeconds:
                    description: 'Deadline of the verify Job. Default: 3600.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                nullable: true
              imagePullSecrets:
                description: For its Jobs, in the operand namespace.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: Name of the object.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  required:
                  - name
            required:
            - nodeSelector
            x-kubernetes-validations:
            - message: its nodes are chosen once; make another for other nodes
              rule: self.nodeSelector == oldSelf.nodeSelector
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
              selectedNodes:
                description: How many nodes it has.
                type: integer
              completeNodes:
                description: How many of them are done.
                type: integer
              failedNodes:
                description: On how many it has failed.
                type: integer
              nodes:
                description: Up to 20 nodes that have failed or are being worked on.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: Name of the node.
                      type: string
                    state:
                      description: Where it stands.
                      type: string
                      enum:
                      - Failed
                      - Stuck
                      - Draining
                      - Running
                      - Waiting
                    message:
                      description: With which package, and why.
                      type: string
                  required:
                  - name
                  - state
                  - message
              selection:
                description: The nodes that it selected when it was made.
                type: array
                items:
                  type: string
            nullable: true
            default:
              observedGeneration: -1
