{{/*
The prefix of every name. A release name may be 53 characters long, hold dots or start with a digit,
while a Service or a CronJob allows less, so it is shortened and a hash keeps it unique.
*/}}
{{- define "gpusteward.name" -}}
{{- $name := .Values.nameOverride | default "gpusteward" -}}
{{- if .Values.fullnameOverride -}}
{{ .Values.fullnameOverride }}
{{- else if eq .Release.Name $name -}}
{{ $name }}
{{- else -}}
{{- $short := printf "%s-%s" $name .Release.Name | replace "." "-" | trunc 31 | trimAll "-" -}}
{{- printf "%s-%s" $short (sha256sum .Release.Name | trunc 6) -}}
{{- end -}}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "gpusteward.selector" -}}
app.kubernetes.io/name: gpusteward
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ component). Flux adds `+<digest>` to the chart version, which a label cannot hold. */}}
{{- define "gpusteward.labels" -}}
{{- $ := first . -}}
{{- $chart := printf "gpusteward-%s" $.Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_." -}}
{{ include "gpusteward.selector" . }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
helm.sh/chart: {{ $chart | quote }}
{{- end }}

{{- define "gpusteward.operandNamespace" -}}
{{ .Values.operandNamespace | default .Release.Namespace }}
{{- end }}

{{/* The workload namespaces, as a JSON list. */}}
{{- define "gpusteward.workloadNamespaces" -}}
{{ .Values.rbac.namespaces | default (list .Release.Namespace) | uniq | toJson }}
{{- end }}
