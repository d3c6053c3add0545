apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: restores.gpusteward.gpusteward.gpusteward.dev
  labels:
    app.kubernetes.io/part-of: gpusteward
    team: a
  annotations:
    owner: b
spec:
  policyName: restores.gpusteward.gpusteward.gpusteward.dev
  validationActions:
  - Deny
