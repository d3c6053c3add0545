{{/* Takes (list $ dict), and fills the dict with the specs of the chart's resources, by kind and then by name. */}}
{{- define "gpusteward.specs" -}}
{{- $values := (first .).Values -}}
{{- $specs := last . -}}
{{- $_ := set $specs "NVIDIADriver" $values.drivers -}}
{{- $_ := set $specs "GPURecoveryPlan" $values.recoveryPlans -}}
{{- $_ := set $specs "NodeSetup" $values.nodeSetups -}}
{{- if $values.clusterPolicy.enabled -}}
{{- $_ := set $specs "ClusterPolicy" (dict "cluster-policy" $values.clusterPolicy.spec) -}}
{{- end -}}
{{- if $values.gpuCluster.enabled -}}
{{- $_ := set $specs "GPUCluster" (dict "gpu-cluster" $values.gpuCluster.spec) -}}
{{- end -}}
{{- end }}

{{/* A hook's arguments that name those resources, as JSON. */}}
{{- define "gpusteward.resourceFlags" -}}
{{- $specs := dict -}}
{{- include "gpusteward.specs" (list . $specs) -}}
{{- $flags := list -}}
{{- range $kind, $byName := $specs -}}
{{- range $name, $_ := $byName }}{{ $flags = append $flags (printf "--resource=%s/%s" $kind $name) }}{{ end -}}
{{- end -}}
{{- toJson $flags -}}
{{- end }}
