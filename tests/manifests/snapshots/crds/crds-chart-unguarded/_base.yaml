sameAs: crds/crds-chart
without:
- ValidatingAdmissionPolicy.gpusteward.gpusteward.gpusteward.dev
- ValidatingAdmissionPolicy.restores.gpusteward.gpusteward.gpusteward.dev
- ValidatingAdmissionPolicyBinding.gpusteward.gpusteward.gpusteward.dev
- ValidatingAdmissionPolicyBinding.restores.gpusteward.gpusteward.gpusteward.dev
