{{- $objects := include "gpusteward.objects" . | fromJson -}}
{{- $args := list "hook" "pre-upgrade"
  (print "--namespace=" .Release.Namespace)
  (print "--release=" .Release.Name)
  (print "--crds-enabled=" .Values.crds.enabled)
  (print "--operand-namespace=" (include "gpusteward.operandNamespace" .))
  (print "--account=" (include "gpusteward.name" .) "-pre-upgrade")
  (print "--declared=" (include "gpusteward.objectNames" $objects.declared))
  (print "--undeclared=" (include "gpusteward.objectNames" $objects.undeclared))
-}}
{{- with .Values.crds.adopt.release }}{{ $args = append $args (print "--adopt-release=" .) }}{{ end -}}
{{- with .Values.crds.adopt.namespace }}{{ $args = append $args (print "--adopt-namespace=" .) }}{{ end -}}
{{- range .Values.releaseCheck.namespaces }}{{ $args = append $args (print "--storage-namespace=" .) }}{{ end -}}
{{- if .Values.gpuCluster.enabled }}{{ $args = append $args "--dra-stack" }}{{ end -}}
{{- /* `lookup` works only when Helm installs or upgrades, and the CRDs can have an owner only once one of them exists. */ -}}
{{- $byHelm := false -}}
{{- range include "gpusteward.crdNames" . | fromYamlArray -}}
{{- $byHelm = or $byHelm (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" .) -}}
{{- end -}}
{{- if $byHelm }}{{ $args = append $args "--by-helm" }}{{ end -}}
{{- $args = concat $args (include "gpusteward.resourceFlags" . | fromJsonArray) -}}
{{ include "gpusteward.hook" (dict
  "root" .
  "hook" "pre-upgrade"
  "events" "pre-install,pre-upgrade,pre-rollback"
  "args" $args
  "rules" (list "pre-upgrade" "ownership" "takeover")
  "keepJob" true
) }}
