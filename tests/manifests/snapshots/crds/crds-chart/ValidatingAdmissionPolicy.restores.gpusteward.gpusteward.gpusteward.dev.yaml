apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: restores.gpusteward.gpusteward.gpusteward.dev
  labels:
    app.kubernetes.io/part-of: gpusteward
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - batch
      apiVersions:
      - v1
      resources:
      - jobs
      operations:
      - CREATE
      scope: '*'
    - apiGroups:
      - ''
      apiVersions:
      - v1
      resources:
      - pods
      operations:
      - CREATE
      scope: '*'
  matchConditions:
  - name: ours
    expression: object.metadata.?annotations[?'gpusteward.dev/node-uid'].hasValue()
  validations:
  - expression: 'request.kind.kind == ''Job'' ? !(''gpusteward.dev/started'' in object.metadata.annotations) : has(object.metadata.ownerReferences)'
    reason: Forbidden
    message: This is a copy of work that gpusteward has already started on a node, and it would run again. Leave gpusteward's
      Jobs and their pods out of a restore.
