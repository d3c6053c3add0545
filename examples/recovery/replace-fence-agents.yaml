# For bare metal on any Kubernetes. medik8s' Fence Agents Remediation switches the machine off through its BMC. Once a
# technician has changed the GPU and switched it on, the node is checked and returns to service.
#
# Install that operator first. Give it a Secret `bmc` with the keys --username and --password, and this template:
#
#   apiVersion: fence-agents-remediation.medik8s.io/v1alpha1
#   kind: FenceAgentsRemediationTemplate
#   metadata: {name: gpu-nodes-off, namespace: medik8s}   # that operator's own namespace
#   spec:
#     template:
#       spec:
#         agent: fence_ipmilan
#         sharedSecretName: bmc
#         sharedparameters: {--action: "off", --lanplus: "", --ip: "{{.NodeName}}.bmc.example.com"}
recoveryPlans:
  nvidia:
    vendor: nvidia
    quarantine: {enable: true}
    reboot: {enable: true}
    replace:
      timeoutSeconds: 604800
      remediationTemplate:
        apiVersion: fence-agents-remediation.medik8s.io/v1alpha1
        kind: FenceAgentsRemediationTemplate
        namespace: medik8s
        name: gpu-nodes-off
