apiVersion: v2
name: gpusteward-crds
description: The CRDs of gpusteward, as templates that Helm upgrades, and their guard
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.30.0-0"
keywords: [gpu, nvidia, intel, dra, crds]
maintainers:
  - name: The gpusteward project
annotations:
  artifacthub.io/category: ai-machine-learning
  artifacthub.io/license: Apache-2.0
