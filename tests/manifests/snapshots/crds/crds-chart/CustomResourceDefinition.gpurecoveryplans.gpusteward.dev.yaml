apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpurecoveryplans.gpusteward.dev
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
    kind: GPURecoveryPlan
    listKind: GPURecoveryPlanList
    plural: gpurecoveryplans
    singular: gpurecoveryplan
    shortNames:
    - gsrp
    categories:
    - gpusteward
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: State
      type: string
      jsonPath: .status.state
    - name: Open
      type: integer
      jsonPath: .status.openEvents
    - name: Awaiting
      type: integer
      jsonPath: .status.awaitingApproval
    - name: Starting
      type: string
      jsonPath: .status.conditions[?(@.type=="MayStart")].reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Lists broken GPUs, quarantines their nodes, and runs the repairs that are approved.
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
              vendor:
                description: 'Whose GPUs the plan looks after. Default: "intel".'
                type: string
                enum:
                - intel
                - nvidia
              deviceId:
                description: PCI device ID of the Intel GPUs, such as 0xe211.
                type: string
                pattern: ^0x[0-9a-fA-F]{4}$
              nodeSelector:
                description: Labels of its nodes. Empty selects every node.
                type: object
                additionalProperties:
                  type: string
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                maxProperties: 64
                nullable: true
              nodeConditions:
                description: Node conditions that report GPU faults. NVIDIA plans always read our agent's.
                type: array
                items:
                  type: object
                  properties:
                    type:
                      description: Type of the condition, such as SysLogsXIDError.
                      type: string
                      maxLength: 316
                      minLength: 1
                    status:
                      description: 'The status that means a fault. Default: "True".'
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                  required:
                  - type
                maxItems: 32
              missingGpus:
                description: Faults that need no monitor.
                type: object
                properties:
                  enable:
                    description: 'Open an event for a node that offers fewer GPUs than it has. Default: false.'
                    type: boolean
                  graceSeconds:
                    description: 'How long that must have lasted. Default: 600.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                nullable: true
              defaultResetType:
                description: 'The reset that is suggested for a wedged Intel GPU. Default: "sbr".'
                type: string
                enum:
                - sbr
                - slot
                - amc
              xpuSmi:
                description: The tool that resets and flashes Intel GPUs.
                type: object
                properties:
                  image:
                    description: An image with xpu-smi on its PATH. No Job runs without.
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
                nullable: true
              nvidiaSmi:
                description: The tool that resets NVIDIA GPUs.
                type: object
                properties:
                  image:
                    description: 'An image with a shell and its usual tools. nvidia-smi comes from the driver root. Default:
                      "docker.io/library/busybox:1.37.0".'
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
                  driverRoot:
                    description: Where the driver is on the host. By default the Job finds that out on each node.
                    type: string
                    maxLength: 255
                    pattern: ^/[-_./A-Za-z0-9]*$
                nullable: true
              firmware:
                description: What a reflash writes.
                type: object
                properties:
                  source:
                    description: Where the file is.
                    type: object
                    properties:
                      containerSource:
                        description: An image. It is used if both are set.
                        type: object
                        properties:
                          name:
                            description: An image with cp, and with the file in /fwupdate.
                            type: string
                            maxLength: 512
                            pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                        required:
                        - name
                      volumeSource:
                        description: A PersistentVolumeClaim in the operand namespace, with the file at its root.
                        type: object
                        properties:
                          name:
                            description: Name of the object.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        required:
                        - name
                    nullable: true
                  file:
                    description: Its name, with no path.
                    type: string
                    maxLength: 255
                    pattern: ^[A-Za-z0-9_][-+_.A-Za-z0-9]*$
                required:
                - source
                - file
              quarantine:
                description: Keeps new work off a faulty node.
                type: object
                properties:
                  enable:
                    description: 'Cordon a faulty node at once, with no approval and no eviction. Default: false.'
                    type: boolean
                  maxNodes:
                    description: 'No node is quarantined while recovery holds this many. Default: "5%".'
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: ^([0-9]+|(100|[0-9]{1,2})%)$
                    x-kubernetes-int-or-string: true
                nullable: true
              reboot:
                description: The rung above a reset.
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
                  enable:
                    description: 'Put a reboot on the ladder. Default: false.'
                    type: boolean
                nullable: true
              powerCycle:
                description: 'The rung above a reboot: a call to a BMC or a cloud.'
                type: object
                properties:
                  pullPolicy:
                    description: 'When the kubelet pulls its image. Default: "IfNotPresent".'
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
                    description: Added to NODE_NAME, PROVIDER_ID, GPU_SERIALS, GPU_BDF and GPU_UUID.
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
                        valueFrom:
                          description: A Secret that has its value.
                          type: object
                          properties:
                            secretKeyRef:
                              description: Where the value is.
                              type: object
                              properties:
                                name:
                                  description: A Secret in the operand namespace.
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                key:
                                  description: One of its keys.
                                  type: string
                                  maxLength: 253
                                  minLength: 1
                              required:
                              - name
                              - key
                          required:
                          - secretKeyRef
                      required:
                      - name
                      x-kubernetes-validations:
                      - message: a variable has a value or a valueFrom
                        rule: '!(has(self.value) && has(self.valueFrom))'
                    maxItems: 64
                  envFrom:
                    description: Further variables.
                    type: array
                    items:
                      type: object
                      properties:
                        secretRef:
                          description: A Secret in the operand namespace. Each key becomes a variable.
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
                      - secretRef
                    maxItems: 16
                  serviceAccountName:
                    description: An account in the operand namespace, as for a cloud's identity. The pod gets its token.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  nodeSelector:
                    description: Where it may run, such as the nodes that reach the BMCs.
                    type: object
                    additionalProperties:
                      type: string
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                    maxProperties: 64
                    nullable: true
                  image:
                    description: Its image.
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  timeoutSeconds:
                    description: 'How long the node may then take to be Ready in a new boot. Default: 1200.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                required:
                - image
              replace:
                description: The last rung.
                type: object
                properties:
                  pullPolicy:
                    description: 'When the kubelet pulls its image. Default: "IfNotPresent".'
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
                    description: Added to NODE_NAME, PROVIDER_ID, GPU_SERIALS, GPU_BDF and GPU_UUID.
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
                        valueFrom:
                          description: A Secret that has its value.
                          type: object
                          properties:
                            secretKeyRef:
                              description: Where the value is.
                              type: object
                              properties:
                                name:
                                  description: A Secret in the operand namespace.
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                key:
                                  description: One of its keys.
                                  type: string
                                  maxLength: 253
                                  minLength: 1
                              required:
                              - name
                              - key
                          required:
                          - secretKeyRef
                      required:
                      - name
                      x-kubernetes-validations:
                      - message: a variable has a value or a valueFrom
                        rule: '!(has(self.value) && has(self.valueFrom))'
                    maxItems: 64
                  envFrom:
                    description: Further variables.
                    type: array
                    items:
                      type: object
                      properties:
                        secretRef:
                          description: A Secret in the operand namespace. Each key becomes a variable.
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
                      - secretRef
                    maxItems: 16
                  serviceAccountName:
                    description: An account in the operand namespace, as for a cloud's identity. The pod gets its token.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  nodeSelector:
                    description: Where it may run, such as the nodes that reach the BMCs.
                    type: object
                    additionalProperties:
                      type: string
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                    maxProperties: 64
                    nullable: true
                  image:
                    description: The image of a Job that orders a replacement.
                    type: string
                    maxLength: 512
                    pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*(:[A-Za-z0-9_][-._A-Za-z0-9]{0,127})?(@sha256:[0-9a-f]{64})?$
                  remediationTemplate:
                    description: 'In place of a Job: a template of a remediator that follows medik8s'' contract.'
                    type: object
                    properties:
                      apiVersion:
                        description: The template's group and version.
                        type: string
                        maxLength: 320
                        pattern: ^[a-z0-9][-.a-z0-9]*/[a-z0-9]+$
                      kind:
                        description: Its kind.
                        type: string
                        maxLength: 63
                        pattern: ^[A-Z][A-Za-z0-9]*Template$
                      namespace:
                        description: Its namespace, where the remediation is made too.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      name:
                        description: Its name.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    required:
                    - apiVersion
                    - kind
                    - namespace
                    - name
                  timeoutSeconds:
                    description: 'How long the Node may then take to go, or to boot anew. Default: 86400.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                x-kubernetes-validations:
                - message: replace has an image or a template
                  rule: has(self.image) != has(self.remediationTemplate)
                nullable: true
              remedies:
                description: The first that matches a fault outranks the vendor's advice.
                type: array
                items:
                  type: object
                  properties:
                    match:
                      description: The faults that it is for.
                      type: object
                      properties:
                        xids:
                          description: Faults with one of these XIDs,
                          type: array
                          items:
                            type: integer
                            maximum: 99999
                            minimum: 0
                          maxItems: 256
                        sxids:
                          description: or one of these SXids,
                          type: array
                          items:
                            type: integer
                            maximum: 99999
                            minimum: 0
                          maxItems: 256
                        reasons:
                          description: or one of these reasons. None of the three is any.
                          type: array
                          items:
                            type: string
                            maxLength: 316
                            minLength: 1
                          maxItems: 64
                        sources:
                          description: Only faults from one of these, as an event shows them.
                          type: array
                          items:
                            type: string
                            maxLength: 316
                            minLength: 1
                          maxItems: 32
                      nullable: true
                    steps:
                      description: The ladder. Empty calls a person.
                      type: array
                      items:
                        type: string
                        enum:
                        - sbr
                        - slot
                        - amc
                        - reflash
                        - gpu-reset
                        - reboot
                        - power-cycle
                        - replace
                      maxItems: 8
                    ignore:
                      description: 'Open no event, whatever the steps. Default: false.'
                      type: boolean
                maxItems: 64
              repeats:
                description: Stops a machine that fails again and again from returning.
                type: object
                properties:
                  faults:
                    description: 'With this many faults, a machine stays isolated for a person. Default: 3.'
                    type: integer
                    maximum: 10
                    minimum: 2
                  withinSeconds:
                    description: 'How long a fault counts. Default: 604800.'
                    type: integer
                    maximum: 7776000
                    minimum: 1
                nullable: true
              notReadySeconds:
                description: 'A faulty node that is not Ready for this long skips the rungs that need its kubelet. Default:
                  600.'
                type: integer
                maximum: 2592000
                minimum: 1
              hostRoot:
                description: 'The host''s root file system, for gpu-reset and reboot. Default: "/".'
                type: string
                maxLength: 255
                pattern: ^/[-_./A-Za-z0-9]*$
              verify:
                description: A Job that must pass before the node returns to service.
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
              imagePullSecrets:
                description: In the operand namespace.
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
                maxItems: 16
              tolerations:
                description: For the Jobs, beside one for every taint.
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
                maxItems: 64
              drain:
                description: How a node is emptied.
                type: object
                properties:
                  enable:
                    description: 'Evict the node''s pods before a reset. Claims are waited for either way. Default: true.'
                    type: boolean
                  timeoutSeconds:
                    description: 'After this long the try is given up, with no reset. Default: 300.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                  namespacesToSkip:
                    description: Their pods are left running.
                    type: array
                    items:
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    maxItems: 64
                nullable: true
              timeouts:
                description: How long each step may take.
                type: object
                properties:
                  resetSeconds:
                    description: 'Deadline of a reset Job. Default: 300.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                  reflashSeconds:
                    description: 'Deadline of a reflash Job. Default: 600.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                  clearSeconds:
                    description: 'How long the fault may still show once that Job has completed. Default: 180.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                  verifySeconds:
                    description: 'Deadline of the verify Job. Default: 300.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                  stackSeconds:
                    description: 'How long the operands and the GPUs may take to come back. Default: 900.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                  actionSeconds:
                    description: 'Deadline of a Job of powerCycle or replace. Default: 600.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                nullable: true
              maxRetries:
                description: 'Further tries after a failure. Past them, only a new eventId approval helps. Default: 3.'
                type: integer
                maximum: 20
                minimum: 0
              maxUnavailable:
                description: 'No repair starts while recovery, under any plan, has this many nodes, beside those that wait.
                  Default: 1.'
                anyOf:
                - type: integer
                - type: string
                pattern: ^([0-9]+|(100|[0-9]{1,2})%)$
                x-kubernetes-int-or-string: true
              maxUnavailablePercent:
                description: A second limit, as a share of the plan's nodes. The lower of the two holds.
                type: integer
                maximum: 100
                minimum: 0
              attemptCap:
                description: Stops a node from being reset for ever.
                type: object
                properties:
                  attempts:
                    description: 'After this many Jobs on a node, only an eventId starts another. Default: 3.'
                    type: integer
                    maximum: 50
                    minimum: 1
                  periodSeconds:
                    description: 'How long a Job counts. Default: 86400.'
                    type: integer
                    maximum: 2592000
                    minimum: 1
                nullable: true
              breaker:
                description: Many faults at once are rarely the hardware's.
                type: object
                properties:
                  enable:
                    description: 'Hold standing approvals while much of the fleet has a fault. Default: true.'
                    type: boolean
                  threshold:
                    description: 'It trips at this many faulty nodes, or this share. Default: "50%".'
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: ^([0-9]+|(100|[0-9]{1,2})%)$
                    x-kubernetes-int-or-string: true
                  minNodes:
                    description: 'It never trips with fewer faulty nodes than this. Default: 5.'
                    type: integer
                    minimum: 1
                nullable: true
              maintenanceWindows:
                description: When Jobs may start. Empty is always.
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
                description: 'Start nothing and withdraw drains. Running Jobs finish. Default: false.'
                type: boolean
              dryRun:
                description: 'Say what would be done, and touch no node. Default: false.'
                type: boolean
              approvals:
                description: Nothing is evicted or run without one.
                type: array
                items:
                  type: object
                  properties:
                    id:
                      description: Its name. A one-shot selector is spent for good under this name.
                      type: string
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                    eventId:
                      description: Approves one Job for this event. It outranks any selector.
                      type: string
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                    recoveryType:
                      description: Limits an eventId to this rung of its ladder.
                      type: string
                      enum:
                      - sbr
                      - slot
                      - amc
                      - reflash
                      - gpu-reset
                      - reboot
                      - power-cycle
                      - replace
                    selector:
                      description: Approves one Job for each event that is open when it first matches. {} matches all.
                      type: object
                      properties:
                        recoveryType:
                          description: Only events on this rung. power-cycle and replace must be named.
                          type: string
                          enum:
                          - sbr
                          - slot
                          - amc
                          - reflash
                          - gpu-reset
                          - reboot
                          - power-cycle
                          - replace
                        nodeName:
                          description: Only events on this node.
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        nodeSelector:
                          description: Only events on nodes with all these labels.
                          type: object
                          additionalProperties:
                            type: string
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                          maxProperties: 64
                          nullable: true
                      nullable: true
                    override:
                      description: Runs another reset than the suggested one.
                      type: object
                      properties:
                        recoveryType:
                          description: One of sbr, slot and amc, in place of another of the three.
                          type: string
                          enum:
                          - sbr
                          - slot
                          - amc
                          - reflash
                          - gpu-reset
                          - reboot
                          - power-cycle
                          - replace
                      required:
                      - recoveryType
                    persistent:
                      description: 'Makes a selector a standing approval, for future events too. Default: false.'
                      type: boolean
                    consumed:
                      description: 'Switches the approval off. gpusteward never sets it. Default: false.'
                      type: boolean
                    expiresAt:
                      description: No Job starts on this approval after this time.
                      type: string
                      format: date-time
                      pattern: ^[1-9][0-9]{3}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    comment:
                      description: Why it was given. It is copied to the Job.
                      type: string
                      maxLength: 1024
                  x-kubernetes-validations:
                  - message: an approval has either an eventId or a selector
                    rule: has(self.eventId) != has(self.selector)
                  - message: only a selector can be persistent
                    rule: '!(has(self.persistent) && self.persistent && has(self.eventId))'
                  - message: a selector has a recoveryType of its own
                    rule: '!has(self.recoveryType) || has(self.eventId)'
                maxItems: 1000
            x-kubernetes-validations:
            - message: a plan for Intel GPUs needs a deviceId
              rule: (has(self.vendor) && self.vendor == 'nvidia') || has(self.deviceId)
            - message: deviceId, defaultResetType, xpuSmi and firmware are only for Intel GPUs
              rule: '!(has(self.vendor) && self.vendor == ''nvidia'') || !(has(self.deviceId) || has(self.defaultResetType)
                || has(self.xpuSmi) || has(self.firmware))'
            - message: 'missingGpus needs vendor: nvidia'
              rule: (has(self.vendor) && self.vendor == 'nvidia') || !has(self.missingGpus)
            - message: 'nvidiaSmi needs vendor: nvidia'
              rule: (has(self.vendor) && self.vendor == 'nvidia') || !has(self.nvidiaSmi)
            - message: maxUnavailable cannot be negative
              rule: '!has(self.maxUnavailable) || type(self.maxUnavailable) == string || self.maxUnavailable >= 0'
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
                description: error while an event has failed or lacks firmware, and active while any other is open.
                type: string
                enum:
                - idle
                - active
                - error
              openEvents:
                description: Events that have not succeeded.
                type: integer
              awaitingApproval:
                description: Events in waiting-approval.
                type: integer
              events:
                description: Open events, and those of late that succeeded.
                type: array
                items:
                  type: object
                  properties:
                    id:
                      description: Stands for one fault on one node, and is never used again.
                      type: string
                    nodeName:
                      description: The node.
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
                    reason:
                      description: The fault, such as gpu-wedged or xid-48.
                      type: string
                    note:
                      description: What the fault means, or what its reporter said.
                      type: string
                    sources:
                      description: '`device taint`, `report`, or the type of a Node condition.'
                      type: array
                      items:
                        type: string
                    recoveryType:
                      description: Its rung. Absent if the plan has no remedy.
                      type: object
                      properties:
                        type:
                          description: The recovery that runs.
                          type: string
                          enum:
                          - sbr
                          - slot
                          - amc
                          - reflash
                          - gpu-reset
                          - reboot
                          - power-cycle
                          - replace
                        suggestedType:
                          description: The one that an override replaced.
                          type: string
                          enum:
                          - sbr
                          - slot
                          - amc
                          - reflash
                          - gpu-reset
                          - reboot
                          - power-cycle
                          - replace
                        next:
                          description: The rung that follows if it does not help.
                          type: string
                          enum:
                          - sbr
                          - slot
                          - amc
                          - reflash
                          - gpu-reset
                          - reboot
                          - power-cycle
                          - replace
                      required:
                      - type
                    ladder:
                      description: All the rungs that the plan has for the fault.
                      type: array
                      items:
                        type: string
                        enum:
                        - sbr
                        - slot
                        - amc
                        - reflash
                        - gpu-reset
                        - reboot
                        - power-cycle
                        - replace
                    quarantined:
                      description: Under quarantine.enable, whether its node is out of service.
                      type: boolean
                    state:
                      description: How far its recovery is.
                      type: string
                      enum:
                      - waiting-approval
                      - missing-firmware
                      - blocked
                      - draining
                      - in-progress
                      - verifying
                      - succeeded
                      - failed
                    stateMessage:
                      description: Why.
                      type: string
                    needsPerson:
                      description: Whether it is beyond what selectors may approve, or its Job cannot start.
                      type: boolean
                    approvalId:
                      description: The approval that it goes by.
                      type: string
                    jobName:
                      description: The Job of its latest remedy.
                      type: string
                    pastJobs:
                      description: Its other Jobs, which are kept while the event lasts.
                      type: array
                      items:
                        type: string
                    retryCount:
                      description: How many tries have failed.
                      type: integer
                    detectedAt:
                      description: When the fault was first seen.
                      type: string
                      format: date-time
                    lastUpdated:
                      description: When the state last changed.
                      type: string
                      format: date-time
                  required:
                  - id
                  - nodeName
                  - reason
                  - state
                  - stateMessage
                  - detectedAt
                  - lastUpdated
                maxItems: 1000
              closedEvents:
                description: The latest that ended in another way than a repair.
                type: array
                items:
                  type: object
                  properties:
                    id:
                      description: The event.
                      type: string
                    nodeName:
                      description: Its node.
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
                    reason:
                      description: The fault.
                      type: string
                    outcome:
                      description: How it ended.
                      type: string
                      enum:
                      - cleared
                      - superseded
                      - dropped
                    message:
                      description: Why.
                      type: string
                    detectedAt:
                      description: When the fault was first seen.
                      type: string
                      format: date-time
                    closedAt:
                      description: When the event was closed.
                      type: string
                      format: date-time
                  required:
                  - id
                  - nodeName
                  - reason
                  - outcome
                  - message
                  - detectedAt
                  - closedAt
                maxItems: 100
              omittedEvents:
                description: Faults that get an event only once there is room.
                type: integer
              approvals:
                description: What has become of each approval.
                type: array
                items:
                  type: object
                  properties:
                    id:
                      description: The approval's id, or one made from its content.
                      type: string
                    key:
                      description: Identifies it in the ledger and on Jobs.
                      type: string
                    state:
                      description: Lapsed means that its events ended with no Job.
                      type: string
                      enum:
                      - unmatched
                      - active
                      - spent
                      - lapsed
                      - expired
                      - revoked
                    jobName:
                      description: The latest Job that it was spent on.
                      type: string
                  required:
                  - id
                  - key
                  - state
              messages:
                description: The latest changes, oldest first.
                type: array
                items:
                  type: string
                maxItems: 50
              omittedMessages:
                description: How many older messages were dropped.
                type: integer
            nullable: true
            default:
              observedGeneration: -1
