{{- $resources := list -}}
{{- range (include "gpusteward.objects" . | fromJson).declared -}}
{{- if eq .group "gpusteward.dev" }}{{ $resources = append $resources . }}{{ end -}}
{{- end -}}
{{- $args := list "hook" "post-upgrade"
  (print "--release=" .Release.Name)
  (print "--account=" (include "gpusteward.name" .) "-post-upgrade")
  (print "--declared=" (include "gpusteward.objectNames" $resources))
  (print "--budget-seconds=" (div (int .Values.hooks.deadlineSeconds) 2))
  (print "--wait-seconds=" (div (mul (int .Values.hooks.deadlineSeconds) 3) 8))
-}}
{{- $rules := list "events" "labeling" "maintenance" "recovery" "remediations" "history" "ownership" "post-upgrade" -}}
{{- /* The CronJob may take a minute to look at the release's specs. */ -}}
{{- if not .Values.controller.enabled -}}
{{- $args = append $args "--no-controller" -}}
{{- $rules = concat $rules (list "operands" "driver-upgrades" "nodesetup") -}}
{{- end -}}
{{ include "gpusteward.hook" (dict
  "root" .
  "hook" "post-upgrade"
  "events" "post-install,post-upgrade,post-rollback"
  "args" (concat $args (include "gpusteward.settings" . | fromJsonArray))
  "rules" $rules
  "keepJob" true
) }}
