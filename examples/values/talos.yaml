# On Talos, the driver and the toolkit are system extensions, under /usr/local.
# To let gpusteward reboot nodes, also apply examples/talos-reboot-account.yaml.
clusterPolicy:
  spec:
    driver: {enabled: false}
    toolkit: {enabled: false}
    hostPaths: {driverInstallDir: /usr/local}
