{{- /* `helm test --logs` fetches the logs of a pod named after each test hook. So the only test hook is a Pod, not a Job. */ -}}
{{- $name := print (include "gpusteward.name" .) "-test" -}}
{{- $object := dict "root" . "name" $name "component" "test" -}}
{{- $args := list "hook" "test"
  (print "--namespace=" .Release.Namespace)
  (print "--release=" .Release.Name)
  (print "--wait-seconds=" (div (int .Values.hooks.deadlineSeconds) 2))
-}}
{{- $text := include "gpusteward.pod" (dict
  "root" . "component" "test" "account" $name "args" $args "restartPolicy" "Never" "values" .Values.hooks
) -}}
{{- $pod := fromYaml $text -}}
{{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation" -}}
{{ include "gpusteward.access" (merge (dict "rules" (list "test")) $object) }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "gpusteward.metadata" (merge (dict "namespace" .Release.Namespace) $object) }}
spec:
  {{- include "gpusteward.apiServerOnly" (list . "test") | nindent 2 }}
{{- end }}
---
apiVersion: v1
kind: Pod
{{ include "gpusteward.metadata" (merge (dict
  "name" (include "gpusteward.hookName" (list . $name $text))
  "namespace" .Release.Namespace
  "labels" $pod.metadata.labels
  "annotations" (merge $hook ($pod.metadata.annotations | default dict))
) $object) }}
spec:
  {{- set $pod.spec "activeDeadlineSeconds" (int .Values.hooks.deadlineSeconds) | toYaml | nindent 2 }}
