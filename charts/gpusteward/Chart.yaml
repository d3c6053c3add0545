apiVersion: v2
name: gpusteward
description: Labels GPU nodes, keeps NVIDIA's node software on them, resets broken GPUs once approved, and explains stuck workloads
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.30.0-0"
keywords: [gpu, nvidia, intel, dra]
maintainers:
  - name: The gpusteward project
annotations:
  artifacthub.io/category: ai-machine-learning
  artifacthub.io/license: Apache-2.0
  artifacthub.io/operator: "true"
dependencies:
  - name: crds
    version: "*"
    condition: crds.enabled
