apiVersion: v2
name: crds
description: The CRDs, for an install without the gpusteward-crds chart
version: 0.3.0
