# Lets gpusteward reboot Talos nodes. Talos makes a Secret of this name, which only reboot Jobs mount.
# The namespace is the operand namespace. Allow it Talos's API first: see docs/platforms.md.
apiVersion: talos.dev/v1alpha1
kind: ServiceAccount
metadata:
  name: gpusteward-reboot
  namespace: gpusteward
spec:
  roles: ["os:operator"]
