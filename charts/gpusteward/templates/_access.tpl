{{/*
A ServiceAccount with the permissions of some files of rules/. Takes a dict:
  root, name, component
  rules        the names of those files
  annotations  for every object (optional)
  bindingAnnotations  for the ClusterRoleBinding (optional)
  account      the ServiceAccount, if it is created elsewhere (optional)
  home         the ServiceAccount's namespace, if not the release's (optional)

A file of rules/ is a template that gives a list of grants. Each has `rules` and one of:
  scope: cluster    everywhere
  scope: release    the release's namespace
  scope: operand    operandNamespace
  scope: workload   rbac.namespaces, or everywhere under rbac.scope=cluster
  namespaces: [..]  these
*/}}
{{- define "gpusteward.access" -}}
{{- $ := .root -}}
{{- $access := . -}}
{{- $scopes := dict
  "cluster" (list "")
  "release" (list $.Release.Namespace)
  "operand" (list (include "gpusteward.operandNamespace" $))
  "workload" (ternary (list "") (include "gpusteward.workloadNamespaces" $ | fromJsonArray) (eq $.Values.rbac.scope "cluster"))
-}}
{{- $rulesIn := dict -}}
{{- range $file := .rules -}}
{{- range $grant := tpl ($.Files.Get (printf "rules/%s.yaml" $file) | required (printf "rules/%s.yaml is missing" $file)) $ | fromYamlArray -}}
{{- range $namespace := ternary $grant.namespaces (get $scopes ($grant.scope | default "")) (hasKey $grant "namespaces") -}}
{{- $_ := set $rulesIn $namespace (concat (get $rulesIn $namespace | default list) $grant.rules | uniq) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- if not .account -}}
apiVersion: v1
kind: ServiceAccount
{{ include "gpusteward.metadata" (merge (dict "namespace" (.home | default $.Release.Namespace)) $access) }}
{{- end }}
{{- range $namespace, $rules := $rulesIn }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := include "gpusteward.metadata" (merge (dict "namespace" $namespace) $access) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ $metadata }}
rules:
  {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{- if and $access.bindingAnnotations (not $namespace) }}
{{- $metadata = include "gpusteward.metadata" (merge (dict "annotations" $access.bindingAnnotations) $access) }}
{{- end }}
{{ $metadata }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $access.name }}
subjects:
  - kind: ServiceAccount
    name: {{ $access.account | default $access.name }}
    namespace: {{ $access.home | default $.Release.Namespace | quote }}
{{- end }}
{{- end }}

{{/* Takes a dict: root, name, component, and optionally namespace, labels and annotations. */}}
{{- define "gpusteward.metadata" -}}
{{- $common := include "gpusteward.conventions" .root | fromJson -}}
metadata:
  name: {{ .name | quote }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- merge (include "gpusteward.labels" (list .root .component) | fromYaml) (.labels | default dict) ($common.labels | default dict) | toYaml | nindent 4 }}
  {{- with merge (dict) (.annotations | default dict) ($common.annotations | default dict) }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* The spec of a NetworkPolicy for one component's pods. Takes (list $ component). */}}
{{- define "gpusteward.apiServerOnly" -}}
podSelector:
  matchLabels:
    {{- include "gpusteward.selector" . | nindent 4 }}
policyTypes: [Ingress, Egress]
egress:
  - ports:
      {{- range (first .).Values.networkPolicy.apiServerPorts }}
      - port: {{ int . }}
      {{- end }}
{{- end }}
