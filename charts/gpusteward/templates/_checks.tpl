{{/* Fails early, with a clear message, on mistakes that would otherwise cause an obscure failure later. */}}
{{- define "gpusteward.check" -}}
{{- $adopt := .Values.crds.adopt | default dict -}}
{{- if and (eq ($adopt.release | default "") .Release.Name) (eq ($adopt.namespace | default .Release.Namespace) .Release.Namespace) -}}
{{- fail "crds.adopt.release must name the release of the CRDs chart, as one release cannot hold both charts" -}}
{{- end -}}
{{- if and (has "health" (.Values.nodeAdmission.require | default list)) (not .Values.agent.enabled) -}}
{{- fail "nodeAdmission.require has health, which only the agent can show. Set agent.enabled=true" -}}
{{- end -}}

{{- /* `lookup` works only when Helm installs or upgrades. Any other render cannot see the cluster. */ -}}
{{- $apis := .Capabilities.APIVersions -}}
{{- $lacks := list -}}
{{- $makesResources := or .Values.clusterPolicy.enabled .Values.gpuCluster.enabled .Values.drivers .Values.recoveryPlans .Values.nodeSetups -}}
{{- if and $makesResources (not .Values.crds.enabled) (not ($apis.Has "gpusteward.dev/v1alpha1")) -}}
{{- $lacks = append $lacks "gpusteward's CRDs are missing. Install the chart gpusteward-crds first, as a release of its own, or set crds.enabled=true" -}}
{{- end -}}
{{- $monitors := or .Values.metrics.serviceMonitor.enabled .Values.metrics.alerts.enabled -}}
{{- if and .Values.controller.enabled $monitors (not ($apis.Has "monitoring.coreos.com/v1")) -}}
{{- $lacks = append $lacks "the CRDs of the Prometheus operator are missing. Install them, or turn off metrics.serviceMonitor and metrics.alerts" -}}
{{- end -}}
{{- $operands := include "gpusteward.operandNamespace" . -}}
{{- if and (ne $operands .Release.Namespace) (not (lookup "v1" "Namespace" "" $operands)) -}}
{{- $lacks = append $lacks (printf "the operandNamespace %s does not exist. Create it first: kubectl create namespace %s" $operands $operands) -}}
{{- end -}}
{{- if and $lacks (lookup "v1" "Namespace" "" "kube-system") -}}
{{- fail (join "; and " $lacks) -}}
{{- end -}}
{{- end }}
