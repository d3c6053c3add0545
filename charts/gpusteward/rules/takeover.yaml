# To take the charts' objects over from an earlier installer.
{{- $objects := include "gpusteward.objects" . | fromJson }}
{{- $names := dict }}
{{- range $verb, $some := dict "patch" $objects.declared "delete" $objects.undeclared }}
{{- range $some }}
{{- $key := list .group (print (lower .kind | replace "policy" "policie") "s" | replace "policiebinding" "policybinding") $verb | join " " }}
{{- $_ := set $names $key (append (get $names $key | default list) .name | uniq | sortAlpha) }}
{{- end }}
{{- end }}
{{- /* The CRDs chart names its policies after its release. Without resourceNames, this would cover other people's policies too. */}}
{{- $guards := list }}
{{- range list "gpusteward-crds" (print .Release.Name "-crds") .Values.crds.adopt.release | compact | uniq }}
{{- $guard := printf "%s.%s.gpusteward.dev" . ($.Values.crds.adopt.namespace | default $.Release.Namespace) }}
{{- $guards = concat $guards (list $guard (print "restores." $guard)) }}
{{- end }}
- scope: cluster
  rules:
    {{- range $key, $some := $names }}
    {{- $parts := splitList " " $key }}
    - apiGroups: [{{ first $parts | quote }}]
      resources: [{{ index $parts 1 }}]
      resourceNames: {{ toJson $some }}
      {{- /* A Role with the same name exists in several namespaces, and one of those namespaces may have been removed from the values. */}}
      verbs: [list, {{ last $parts }}{{ if has (index $parts 1) (list "roles" "rolebindings") }}, delete{{ end }}]
    {{- end }}
    - {apiGroups: [gpusteward.dev], resources: [clusterpolicies, gpuclusters, nvidiadrivers, nodesetups], verbs: [list]}
    - {apiGroups: [gpusteward.dev], resources: [gpurecoveryplans], verbs: [list, delete]}
    # The CRDs chart has no hook of its own. Only metadata is written.
    - apiGroups: [apiextensions.k8s.io]
      resources: [customresourcedefinitions]
      resourceNames: {{ include "gpusteward.crdNames" . | fromYamlArray | toJson }}
      verbs: [patch]
    - apiGroups: [admissionregistration.k8s.io]
      resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
      verbs: [list]
    - apiGroups: [admissionregistration.k8s.io]
      resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
      resourceNames: {{ toJson $guards }}
      verbs: [patch]
# The hook's own ServiceAccount shows which installer created it.
- scope: release
  rules:
    - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [{{ include "gpusteward.name" . }}-pre-upgrade], verbs: [get]}
