{{- if .Values.guard.enabled }}
{{- /* Each release has its own policy, so that a second release can be installed to take over the CRDs. */}}
{{- $name := printf "%s.%s.gpusteward.dev" .Release.Name .Release.Namespace }}
{{- $override := "To override this, first run: kubectl annotate crd ' + oldObject.metadata.name + ' gpusteward.dev/unguarded=true" }}
{{- $beside := "Beside the CRDs chart, the main chart must have crds.enabled=false." }}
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
  {{- /* The defaults are written out. Otherwise Helm 4 would see a difference from another installer's copy, and report a conflict. */}}
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        scope: "*"
        operations: [UPDATE{{ if .Values.crds.keep }}, DELETE{{ end }}]
  matchConditions:
    # The request has no name when a whole collection is deleted.
    - name: ours
      expression: oldObject.spec.group == 'gpusteward.dev'
    - name: not-overridden
      expression: >-
        oldObject.metadata.?annotations[?'gpusteward.dev/unguarded'].orValue('') != 'true' &&
        (object == null || object.metadata.?annotations[?'gpusteward.dev/unguarded'].orValue('') != 'true')
  variables:
    # Each of these variables is a pair: the old value, then the new.
    - name: versions
      expression: >-
        [oldObject, object].map(crd, string(crd.metadata.?annotations[?'gpusteward.dev/schema-version'].orValue('')))
    - name: valid
      expression: >-
        variables.versions.map(v, v.matches('^[0-9]{1,18}([.][0-9]{1,18}){2}(-[-.0-9A-Za-z]+)?([+][-.0-9A-Za-z]+)?$'))
    # CEL has no semver before Kubernetes 1.33. These are texts that sort as semver does: numbers are padded and come
    # before words, and a release (~) comes after its pre-releases.
    - name: sortable
      {{- /* Not folded: a post-renderer, as Flux has, adds line breaks to folded text that is indented. Helm 4 would conflict on it. */}}
      expression: |-
        variables.versions.map(v, v.split('+')[0].split('-', 2)).map(parts,
          (parts[0] + '.' + (parts.size() > 1 ? parts[1] : '~')).split('.').map(id,
            id.matches('^[0-9]{1,18}$') ? '#' + '000000000000000000'.substring(id.size()) + id : id
          ).join(' ')
        )
  validations:
    {{- if .Values.crds.keep }}
    - expression: >-
        object != null || oldObject.metadata.?annotations[?'gpusteward.dev/keep'].orValue('') == 'false'
      reason: Forbidden
      messageExpression: >-
        'Deleting this CRD would delete every ' + oldObject.spec.names.kind + ', and the CRDs chart has
        crds.keep=true. {{ $override }}'
    {{- end }}
    - expression: >-
        object == null || !variables.valid[0] || variables.valid[1] && variables.sortable[1] >= variables.sortable[0]
      reason: Forbidden
      messageExpression: >-
        'This would put an older schema (' + (variables.valid[1] ? variables.versions[1] : 'no version') + ') over ' +
        variables.versions[0] + ', and stored objects could lose fields. {{ $beside }} {{ $override }}'
    - expression: |-
        object == null || !oldObject.metadata.?annotations[?'meta.helm.sh/release-name'].hasValue() || (
          ['meta.helm.sh/release-name', 'meta.helm.sh/release-namespace'].all(mark,
            object.metadata.?annotations[?mark].orValue('') != '' || oldObject.metadata.annotations[?mark].orValue('') == ''
          ) && (
            object.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'Helm' ||
            oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') != 'Helm'
          )
        )
      reason: Forbidden
      messageExpression: >-
        'This would strip the Helm ownership of release ' + oldObject.metadata.annotations['meta.helm.sh/release-name'] +
        '. {{ $beside }} {{ $override }}'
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
