{{/* The user's labels, as lines of a map. */}}
{{- define "gpusteward-crds.labels" -}}
{{- $labels := merge (dict) (.Values.commonLabels | default dict) (get (.Values.global | default dict) "commonLabels" | default dict) -}}
{{- range $key, $value := omit $labels "app.kubernetes.io/part-of" "app.kubernetes.io/managed-by" }}
    {{ toJson $key }}: {{ toString $value | toJson }}
{{- end -}}
{{- end }}

{{/* The user's annotations, as lines of a map, except those that protect the CRDs. */}}
{{- define "gpusteward-crds.annotations" -}}
{{- range $key, $value := omit (.Values.commonAnnotations | default dict) "argocd.argoproj.io/sync-options" }}
{{- if not (or (hasPrefix "gpusteward.dev/" $key) (hasPrefix "helm.sh/" $key)) }}
    {{ toJson $key }}: {{ toJson $value }}
{{- end -}}
{{- end -}}
{{- end }}
