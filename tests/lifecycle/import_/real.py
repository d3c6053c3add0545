"""Real configurations of NVIDIA's operator, and summaries of what it deployed for them."""

import json

from gpusteward.runtime.kube.objects import dig, labels_of, name_of
from tests.support.objects import vendor_file

WITH_A_SUMMARY = (
    "01-aicr-base",
    "02-gardenlinux-precompiled",
    "03-cozystack-vgpu",
    "06-oke-rdma-2022",
    "07-aks-rdma",
    "08-eks-mig-argo",
    "09-k3s-timeslicing-flux",
    "10-talos-flux",
    "12-flatcar-mirror",
    "13-microk8s",
    "14-rke2-helmchart",
    "15-k3s-argo",
    "16-digitalocean-metrics",
    "17-made-up-all-parts",
    "18-made-up-kubevirt",
)
FOR_OPENSHIFT = ("05-redhat-cop-policy", "11-mps-policy")
ALL = (*WITH_A_SUMMARY, *FOR_OPENSHIFT, "04-nerc-driver")


def real_file(name):
    return vendor_file(f"{name}.yaml", "real-configs")


def expected(name):
    return json.loads(vendor_file(f"expected/{name}.json", "real-configs").read_text())


def summary(daemonset):
    """A DaemonSet in the form of the recorded summaries."""
    pod = daemonset["spec"]["template"]["spec"]
    volumes = {volume["name"]: _source(volume) for volume in pod.get("volumes", ())}
    return {
        "name": labels_of(daemonset)["app"],
        "nodeSelector": pod["nodeSelector"],
        "update": daemonset["spec"]["updateStrategy"]["type"],
        "runtimeClass": pod.get("runtimeClassName"),
        "hostPID": pod.get("hostPID", False),
        "hostNetwork": pod.get("hostNetwork", False),
        "tolerates": [toleration.get("key") for toleration in pod["tolerations"]],
        "containers": [
            {
                "name": container["name"],
                "image": container["image"],
                "env": {v["name"]: v["value"] for v in container.get("env", ()) if "value" in v},
                "mounts": {m["mountPath"]: volumes[m["name"]] for m in container.get("volumeMounts", ())},
            }
            for container in (*(pod.get("initContainers") or ()), *pod["containers"])
        ],
    }


def _source(volume):
    if path := dig(volume, "hostPath", "path"):
        return f"host:{path}"
    return f"configMap:{name_of({'metadata': volume['configMap']})}" if "configMap" in volume else "scratch"
