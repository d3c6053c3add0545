{{- if .Values.guard.enabled }}
{{- /* This policy is in the CRDs chart, so that it is in place before a backup is restored. */}}
{{- $name := printf "restores.%s.%s.gpusteward.dev" .Release.Name .Release.Namespace }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name | quote }}
  labels:
    app.kubernetes.io/part-of: gpusteward
    {{- include "gpusteward-crds.labels" . }}
  {{- with include "gpusteward-crds.annotations" . }}
  annotations:{{ . }}
  {{- end }}
spec:
  failurePolicy: Fail
  matchConstraints:
    # The defaults are written out. Otherwise a change of installer would cause a conflict on them.
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE], scope: "*"}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: "*"}
  matchConditions:
    - name: ours
      expression: object.metadata.?annotations[?'gpusteward.dev/node-uid'].hasValue()
  validations:
    # gpusteward creates its Jobs suspended, and only the Job controller creates their pods. Anything else is a restore.
    - expression: >-
        request.kind.kind == 'Job' ? !('gpusteward.dev/started' in object.metadata.annotations) :
        has(object.metadata.ownerReferences)
      reason: Forbidden
      message: >-
        This is a copy of work that gpusteward has already started on a node, and it would run again.
        Leave gpusteward's Jobs and their pods out of a restore.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name | quote }}
  labels:
    app.kubernetes.io/part-of: gpusteward
    {{- include "gpusteward-crds.labels" . }}
  {{- with include "gpusteward-crds.annotations" . }}
  annotations:{{ . }}
  {{- end }}
spec:
  policyName: {{ $name | quote }}
  validationActions: [Deny]
{{- end }}
