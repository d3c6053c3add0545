{{- /*
RBAC cannot limit the DRA plugin's account to one node, so a token from any GPU node could rewrite every node's GPUs.
This does not depend on gpuCluster.enabled: a GPUCluster may be applied by hand, and its plugin may outlast it.
*/ -}}
{{- $name := print (include "gpusteward.name" .) "-dra-plugin" }}
{{- $metadata := include "gpusteward.metadata" (dict "root" . "name" $name "component" "dra-plugin") -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ $metadata }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [resource.k8s.io], apiVersions: ["*"], resources: [resourceslices], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
    - name: the-dra-plugin
      expression: request.userInfo.username == 'system:serviceaccount:{{ include "gpusteward.operandNamespace" . }}:nvidia-dra-driver-kubelet-plugin'
  validations:
    # A creation has no old object, and a deletion no new one.
    - expression: >-
        has(request.userInfo.extra) && 'authentication.kubernetes.io/node-name' in request.userInfo.extra &&
        [dyn(oldObject), dyn(object)].all(slice, slice == null || has(slice.spec.nodeName) &&
        slice.spec.nodeName in request.userInfo.extra['authentication.kubernetes.io/node-name'])
      reason: Forbidden
      message: The DRA plugin may write only the ResourceSlices of the node that its pod runs on.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ $metadata }}
spec:
  policyName: {{ $name | quote }}
  validationActions: [Deny]
