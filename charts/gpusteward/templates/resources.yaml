{{- include "gpusteward.checkText" (list "" .Values) }}
{{- include "gpusteward.check" . }}
{{- $specs := dict }}
{{- include "gpusteward.specs" (list . $specs) }}
{{- range $kind, $byName := $specs }}
{{- range $name, $spec := $byName }}
---
apiVersion: gpusteward.dev/v1alpha1
kind: {{ $kind }}
{{- /* Argo CD deletes the highest wave first, so the controller is still there to clean up after these. */}}
{{- $annotations := dict "argocd.argoproj.io/sync-wave" "1" "gpusteward.dev/made-as" (print $kind "/" $name) }}
{{ include "gpusteward.metadata" (dict "root" $ "name" $name "component" "configuration" "annotations" $annotations) }}
spec:
  {{- toYaml ($spec | default dict) | nindent 2 }}
{{- end }}
{{- end }}
