{{/*
A hook Job with its own ServiceAccount and permissions, which are deleted once it has run. Takes a dict:
  root, rules
  hook     the name of the hook
  events   the value of helm.sh/hook
  args     the arguments of `gpusteward`
  keepJob  whether a Job that succeeded stays for its log. A failed one always stays, until the next attempt.
*/}}
{{- define "gpusteward.hook" -}}
{{- $ := .root -}}
{{- $name := printf "%s-%s" (include "gpusteward.name" $) .hook -}}
{{- $object := dict "root" $ "name" $name "component" .hook -}}
{{- $support := dict
  "helm.sh/hook" .events
  "helm.sh/hook-weight" "-10"
  "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed"
-}}
{{- /*
No helm.sh/hook-output-log-policy: with it, a failed hook crashes Flux's helm-controller. Helm stores the hooks for a
later rollback or uninstall, which Flux may run, so no installer can safely ask for it.
*/ -}}
{{- $job := dict
  "helm.sh/hook" .events
  "helm.sh/hook-delete-policy" (ternary "before-hook-creation" "before-hook-creation,hook-succeeded" .keepJob)
-}}
{{ include "gpusteward.access" (merge (dict "rules" .rules "annotations" $support) $object) }}
{{- if $.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "gpusteward.metadata" (merge (dict "namespace" $.Release.Namespace "annotations" $support) $object) }}
spec:
  {{- include "gpusteward.apiServerOnly" (list $ .hook) | nindent 2 }}
{{- end }}
{{- $pod := include "gpusteward.pod" (dict
  "root" $ "component" .hook "account" $name "args" .args "restartPolicy" "Never" "values" $.Values.hooks
) }}
{{- $jobName := include "gpusteward.hookName" (list $ $name $pod) }}
---
apiVersion: batch/v1
kind: Job
{{ include "gpusteward.metadata" (merge (dict "name" $jobName "namespace" $.Release.Namespace "annotations" $job) $object) }}
spec:
  backoffLimit: 0
  activeDeadlineSeconds: {{ int $.Values.hooks.deadlineSeconds }}
  {{- /* Long enough for Argo CD and for a person to read the result. */}}
  ttlSecondsAfterFinished: 86400
  template:
    {{- $pod | nindent 4 }}
{{- end }}

{{/*
The name of a hook. Takes (list $ name pod). A render without a cluster is recognized by its knowing no kinds. Its
output is applied as it is, and a pod's spec is immutable, so in such a render a changed hook gets a different name.
*/}}
{{- define "gpusteward.hookName" -}}
{{- index . 1 }}{{ if not ((first .).Capabilities.APIVersions.Has "batch/v1/Job") }}-{{ last . | sha256sum | trunc 6 }}{{ end -}}
{{- end }}
