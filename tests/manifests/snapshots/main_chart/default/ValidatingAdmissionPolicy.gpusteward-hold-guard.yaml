apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gpusteward-hold-guard
  labels:
    app.kubernetes.io/component: hold-guard
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      resources:
      - nodes
      operations:
      - UPDATE
  matchConditions:
  - name: an-uncordon
    expression: has(oldObject.spec.unschedulable) && oldObject.spec.unschedulable && !(has(object.spec.unschedulable) && object.spec.unschedulable)
  - name: by-a-program
    expression: request.userInfo.username.startsWith('system:serviceaccount:')
  - name: not-by-gpusteward
    expression: '!(has(request.options.fieldManager) && request.options.fieldManager == ''gpusteward'')'
  variables:
  - name: annotations
    expression: 'has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}'
  - name: hold
    expression: '''gpusteward.dev/maintenance'' in variables.annotations ? string(variables.annotations[''gpusteward.dev/maintenance''])
      : '''''
  - name: advice
    expression: '''`gpusteward status '' + object.metadata.name + ''` says why, and what returns the node to service. '' +
      ''If a person works under this ServiceAccount, add it to the chart value maintenance.trustedServiceAccounts.'''
  validations:
  - expression: variables.hold == '' || variables.hold.contains('"schedulable":true')
    reason: Forbidden
    message: gpusteward holds this node.
    messageExpression: variables.hold.find('"holder":"[^"]+').replace('"holder":"', '') + ' of gpusteward holds this node.
      ' + variables.advice
  - expression: '!(''gpusteward.dev/isolated'' in variables.annotations)'
    reason: Forbidden
    message: gpusteward has left this node cordoned for manual action.
    messageExpression: '''gpusteward has left this node cordoned for manual action. '' + variables.advice'
  - expression: '!request.userInfo.username.matches('':nvidia-(driver|gpu-driver|vgpu-manager|vfio-manager)(-[^:]*)?$'') ||
      has(dyn(oldObject.metadata).managedFields) && dyn(oldObject.metadata).managedFields.exists(entry, entry.manager == ''driver-manager''
      && ''f:spec'' in entry.fieldsV1 && ''f:unschedulable'' in entry.fieldsV1[''f:spec''])'
    reason: Forbidden
    message: NVIDIA's driver manager may lift only a cordon of its own.
