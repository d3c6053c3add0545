apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gpusteward-dra-plugin
  labels:
    app.kubernetes.io/component: dra-plugin
    app.kubernetes.io/instance: gpusteward
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: gpusteward
    helm.sh/chart: gpusteward-0.3.0
    team: platform
  annotations:
    owner: platform@example.com
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - resource.k8s.io
      apiVersions:
      - '*'
      resources:
      - resourceslices
      operations:
      - CREATE
      - UPDATE
      - DELETE
  matchConditions:
  - name: the-dra-plugin
    expression: request.userInfo.username == 'system:serviceaccount:gpusteward:nvidia-dra-driver-kubelet-plugin'
  validations:
  - expression: has(request.userInfo.extra) && 'authentication.kubernetes.io/node-name' in request.userInfo.extra && [dyn(oldObject),
      dyn(object)].all(slice, slice == null || has(slice.spec.nodeName) && slice.spec.nodeName in request.userInfo.extra['authentication.kubernetes.io/node-name'])
    reason: Forbidden
    message: The DRA plugin may write only the ResourceSlices of the node that its pod runs on.
