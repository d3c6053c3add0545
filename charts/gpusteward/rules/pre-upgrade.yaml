{{- $crds := include "gpusteward.crdNames" . | fromYamlArray }}
{{- $kinds := list }}
{{- range $crds }}{{ $kinds = append $kinds (trimSuffix ".gpusteward.dev" .) }}{{ end }}
{{- $canWrite := or .Values.crds.enabled .Values.crds.adopt.release }}
- scope: cluster
  rules:
    - apiGroups: [apiextensions.k8s.io]
      resources: [customresourcedefinitions]
      resourceNames: {{ toJson $crds }}
      # The hook creates by server-side apply, for which resourceNames limit `create` too.
      verbs: [get{{ if $canWrite }}, create, patch{{ end }}]
    {{- if $canWrite }}
    # To check that the stored objects are still valid under a new schema.
    - {apiGroups: [gpusteward.dev], resources: {{ toJson $kinds }}, verbs: [list]}
    {{- end }}
    {{- $specs := dict }}
    {{- include "gpusteward.specs" (list . $specs) }}
    {{- range $kind, $byName := $specs }}
    {{- with $byName }}
    # To finish the pending deletion of a resource that this revision creates again.
    - apiGroups: [gpusteward.dev]
      resources: [{{ lower $kind | replace "policy" "policie" }}s]
      resourceNames: {{ keys . | sortAlpha | toJson }}
      verbs: [get, patch]
    {{- end }}
    {{- end }}
    - apiGroups: [""]
      resources: [namespaces]
      resourceNames: [{{ include "gpusteward.operandNamespace" . | quote }}]
      verbs: [get]
# Helm's records of the releases that own the CRDs.
- namespaces: {{ prepend .Values.releaseCheck.namespaces .Release.Namespace | uniq | toJson }}
  rules:
    - {apiGroups: [""], resources: [secrets, configmaps], verbs: [list]}
