{{- /*
A cordon is one bit that every controller shares. This keeps their uncordons from opening a node that we hold.
It guards against accidents only: whoever may patch a Node can also remove our annotations.
*/ -}}
{{- $name := print (include "gpusteward.name" .) "-hold-guard" }}
{{- $metadata := include "gpusteward.metadata" (dict "root" . "name" $name "component" "hold-guard") -}}
{{- $trusted := list -}}
{{- range .Values.maintenance.trustedServiceAccounts }}{{ $trusted = append $trusted (print "system:serviceaccount:" (replace "/" ":" .)) }}{{ end -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ $metadata }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [UPDATE]}
  matchConditions:
    - name: an-uncordon
      expression: >-
        has(oldObject.spec.unschedulable) && oldObject.spec.unschedulable &&
        !(has(object.spec.unschedulable) && object.spec.unschedulable)
    - name: by-a-program
      expression: >-
        request.userInfo.username.startsWith('system:serviceaccount:')
        {{- with $trusted }} && !(request.userInfo.username in {{ toJson . }}){{ end }}
    # By field manager and not by account, so that gpusteward also works under an account of yours.
    - name: not-by-gpusteward
      expression: "!(has(request.options.fieldManager) && request.options.fieldManager == 'gpusteward')"
  variables:
    - name: annotations
      expression: "has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}"
    - name: hold
      expression: "'gpusteward.dev/maintenance' in variables.annotations ? string(variables.annotations['gpusteward.dev/maintenance']) : ''"
    - name: advice
      expression: >-
        '`gpusteward status ' + object.metadata.name + '` says why, and what returns the node to service. ' +
        'If a person works under this ServiceAccount, add it to the chart value maintenance.trustedServiceAccounts.'
  validations:
    - expression: variables.hold == '' || variables.hold.contains('"schedulable":true')
      reason: Forbidden
      message: gpusteward holds this node.
      messageExpression: >-
        variables.hold.find('"holder":"[^"]+').replace('"holder":"', '') + ' of gpusteward holds this node. ' + variables.advice
    - expression: "!('gpusteward.dev/isolated' in variables.annotations)"
      reason: Forbidden
      message: gpusteward has left this node cordoned for manual action.
      messageExpression: "'gpusteward has left this node cordoned for manual action. ' + variables.advice"
    # NVIDIA's driver manager uncordons its node at each boot, whoever cordoned it. It carries on if that is refused.
    - expression: >-
        !request.userInfo.username.matches(':nvidia-(driver|gpu-driver|vgpu-manager|vfio-manager)(-[^:]*)?$') ||
        has(dyn(oldObject.metadata).managedFields) && dyn(oldObject.metadata).managedFields.exists(entry,
        entry.manager == 'driver-manager' && 'f:spec' in entry.fieldsV1 && 'f:unschedulable' in entry.fieldsV1['f:spec'])
      reason: Forbidden
      message: NVIDIA's driver manager may lift only a cordon of its own.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ $metadata }}
spec:
  policyName: {{ $name | quote }}
  validationActions: [Deny]
