# For OpenShift's Machine API only. Has medik8s' Machine Deletion Remediation delete a node's Machine.
# Install that operator, and make its template, first.
recoveryPlans:
  nvidia:
    vendor: nvidia
    quarantine: {enable: true}
    reboot: {enable: true}
    replace:
      remediationTemplate:
        apiVersion: machine-deletion-remediation.medik8s.io/v1alpha1
        kind: MachineDeletionRemediationTemplate
        namespace: medik8s
        name: gpu-nodes
