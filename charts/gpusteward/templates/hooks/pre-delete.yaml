{{- /* The rest of the deadline is for the pod to start, and for the hook to report how far it got. */ -}}
{{- $args := list "hook" "pre-delete"
  (print "--release=" .Release.Name)
  (print "--controller=" (include "gpusteward.name" .))
  (print "--budget-seconds=" (div (mul (int .Values.hooks.deadlineSeconds) 3) 4))
-}}
{{- if .Values.uninstall.keepNodeLabels }}{{ $args = append $args "--keep-node-labels" }}{{ end -}}
{{- $args = concat $args (include "gpusteward.resourceFlags" . | fromJsonArray) -}}
{{ include "gpusteward.hook" (dict
  "root" .
  "hook" "pre-delete"
  "events" "pre-delete"
  "args" (concat $args (include "gpusteward.settings" . | fromJsonArray))
  "rules" (list "pre-delete")
  "keepJob" false
) }}
