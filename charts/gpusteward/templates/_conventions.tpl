{{/*
The conventions, as JSON: the labels, variables, volumes and so on that are added to every object and pod. The chart's
templates take them from here. The controller reads them from a ConfigMap, in gpusteward_render/conventions.py.
*/}}
{{- define "gpusteward.conventions" -}}
{{- $global := .Values.global | default dict -}}
{{- $labels := dict -}}
{{- range $key, $value := merge (dict) (.Values.commonLabels | default dict) ($global.commonLabels | default dict) -}}
{{- $_ := set $labels $key (toString $value) -}}
{{- end -}}
{{- /* Helm's own annotations are dropped: they could turn every object into a hook, or keep it after an uninstall. */ -}}
{{- $annotations := dict -}}
{{- range $key, $value := .Values.commonAnnotations -}}
{{- if not (hasPrefix "helm.sh/" $key) }}{{ $_ := set $annotations $key $value }}{{ end -}}
{{- end -}}
{{- $secrets := list -}}
{{- range $global.imagePullSecrets -}}
{{- $secrets = append $secrets (ternary (dict "name" .) . (kindIs "string" .)) -}}
{{- end -}}

{{- $variables := dict -}}
{{- with .Values.proxy -}}
{{- if or .httpProxy .httpsProxy -}}
{{- /* The kubelet fills in the address, so that requests to the API server bypass the proxy. */ -}}
{{- $direct := compact (list .noProxy "$(KUBERNETES_SERVICE_HOST)" "localhost" "127.0.0.1" ".svc" ".cluster.local") | join "," -}}
{{- range $name, $value := dict "HTTP_PROXY" .httpProxy "HTTPS_PROXY" .httpsProxy "NO_PROXY" $direct -}}
{{- if $value }}{{ $_ := set (set $variables $name $value) (lower $name) $value }}{{ end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- $volumes := list -}}
{{- $mounts := list -}}
{{- with .Values.caBundle -}}
{{- if .configMap -}}
{{- $volumes = list (dict "name" "gpusteward-ca" "configMap" (dict "name" .configMap "items" (list (dict "key" (.key | default "ca.crt") "path" "ca.crt")))) -}}
{{- $mounts = list (dict "name" "gpusteward-ca" "mountPath" "/etc/gpusteward-ca" "readOnly" true) -}}
{{- range list "SSL_CERT_FILE" "CURL_CA_BUNDLE" "REQUESTS_CA_BUNDLE" }}{{ $_ := set $variables . "/etc/gpusteward-ca/ca.crt" }}{{ end -}}
{{- end -}}
{{- end -}}
{{- range concat (.Values.extraVolumes | default list) (.Values.extraVolumeMounts | default list) -}}
{{- $_ := required "each item of the values extraVolumes and extraVolumeMounts needs a name" .name -}}
{{- end -}}
{{- $env := list -}}
{{- range .Values.extraEnv -}}
{{- $_ := unset $variables (required "each item of the value extraEnv needs a name" .name) -}}
{{- if hasKey . "value" -}}
{{- if not (kindIs "string" .value) }}{{ fail (printf "the value of %s in extraEnv must be text; quote it, or use --set-string" .name) }}{{ end -}}
{{- end -}}
{{- end -}}
{{- range $name, $value := $variables }}{{ $env = append $env (dict "name" $name "value" $value) }}{{ end -}}

{{- /* Operands tolerate the taint only if nodeAdmission needs them running. Otherwise it may be meant to keep the driver off until setup is done. */ -}}
{{- $needsGpus := not (empty .Values.nodeAdmission.require) -}}
{{- range $setup := .Values.nodeSetups -}}
{{- if and $setup $setup.runtimeRequired -}}
{{- if $setup.migConfig }}{{ $needsGpus = true }}{{ end -}}
{{- range $setup.packages }}{{ if contains "nvidia.com/" (toJson .resources) }}{{ $needsGpus = true }}{{ end }}{{ end -}}
{{- end -}}
{{- end -}}
{{- $joining := ternary (list (dict "key" .Values.runtimeRequiredTaint "operator" "Exists" "effect" "NoSchedule")) (list) $needsGpus -}}

{{- $resources := dict -}}
{{- range $part, $amounts := .Values.defaultResources }}{{ if $amounts }}{{ $_ := set $resources $part $amounts }}{{ end }}{{ end -}}
{{- $all := dict
  "labels" $labels
  "annotations" $annotations
  "podLabels" (merge (dict) (.Values.podLabels | default dict) $labels)
  "podAnnotations" .Values.podAnnotations
  "env" (concat $env (.Values.extraEnv | default list))
  "tolerations" (concat (.Values.extraTolerations | default list) $joining)
  "imagePullSecrets" $secrets
  "resources" $resources
  "dnsConfig" .Values.dnsConfig
  "volumes" (concat $volumes (.Values.extraVolumes | default list))
  "volumeMounts" (concat $mounts (.Values.extraVolumeMounts | default list))
-}}
{{- $given := dict -}}
{{- range $field, $value := $all }}{{ if $value }}{{ $_ := set $given $field $value }}{{ end }}{{ end -}}
{{ toJson $given }}
{{- end }}
