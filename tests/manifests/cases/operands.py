from dataclasses import replace

from tests.controllers.operands.builders import RHEL, SLES, UBUNTU, manifests_of, only
from tests.manifests.case import Case

DIGEST = "sha256:" + "0123456789abcdef" * 4
CONFIG_KEYS = (("modules", ("nvidia.conf",)), ("repos", ("mirror.list",)), ("certs", ("a.crt", "b.crt")))
TUNED = {
    "imagePullPolicy": "Always",
    "imagePullSecrets": ["registry"],
    "env": [{"name": "LOG_LEVEL", "value": "debug"}],
    "resources": {"requests": {"cpu": "4000m"}, "limits": {"memory": "8192Mi"}},
}
KERNELS = (replace(UBUNTU, kernel="6.8.0-45-generic"), replace(SLES, kernel="6.4.0-150600.23-default"))
OFF = {"enabled": False}
ON = {"enabled": True}


def case(kind, base):
    def make(name, spec=None, base=base, **site):
        return Case(name, lambda: manifests_of(kind, spec, **site), None if name == base else base)

    return make


def env(**variables):
    return {"env": [{"name": name, "value": value} for name, value in variables.items()]}


policy = case("ClusterPolicy", "policy")
dra = case("GPUCluster", "dra")
pool = case("NVIDIADriver", "pool")

# Switches that touch different objects share a case.
CASES = [
    policy("policy"),
    policy("policy-crio", runtime="crio", systems=(RHEL,)),
    policy("policy-crio-without-cdi", {"cdi": OFF, "driver": OFF}, runtime="crio"),
    policy("policy-nri", {"cdi": {"nriPluginEnabled": True}}),
    policy(
        "policy-k3s-time-slicing",
        {
            "toolkit": env(
                CONTAINERD_CONFIG="/var/lib/rancher/k3s/agent/etc/containerd/config.toml",
                CONTAINERD_SOCKET="/run/k3s/containerd/containerd.sock",
            ),
            "devicePlugin": {"config": {"name": "sharing", "default": "four-ways"}},
            "migManager": {"config": {"name": "layouts"}, "gpuClientsConfig": {"name": "clients"}},
        },
        rival_pools=("legacy",),
    ),
    policy(
        "policy-monitoring",
        {
            "dcgm": ON,
            "dcgmExporter": {
                "config": {"name": "metrics"},
                "enablePodLabels": True,
                "enablePodUID": True,
                "service": {"type": "NodePort", "internalTrafficPolicy": "Local"},
                "serviceMonitor": {"additionalLabels": {"release": "prom"}, "relabelings": [{"targetLabel": "site"}]},
            },
            "driver": {"useNvidiaDriverCRD": True},
        },
        has_service_monitors=True,
    ),
    policy(
        "policy-without-validator",
        {"validator": OFF, "toolkit": OFF, "dcgmExporter": OFF, "mig": {"strategy": "none"}},
    ),
    policy(
        "policy-tuned",
        {
            "driver": OFF,
            "toolkit": TUNED | {"installDir": "/opt/nvidia", "args": ["--debug"], "version": DIGEST},
            "validator": TUNED | {"image": "registry.example:5000/validator:v1", "cuda": env(WITH_WORKLOAD="false")},
            "operator": {"runtimeClass": "gpu"},
            "hostPaths": {"rootFS": "/rootfs", "driverInstallDir": "/home/kubernetes/bin/nvidia"},
            "daemonsets": {
                "labels": {"team": "ml"},
                "annotations": {"example.com/contact": "ml@example.com"},
                "tolerations": [{"operator": "Exists"}],
                "priorityClassName": "gpu-critical",
                "rollingUpdate": {"maxUnavailable": "10%"},
            },
            **dict.fromkeys(("devicePlugin", "gfd", "dcgmExporter", "migManager"), OFF),
        },
        runtime="docker",
    ),
    policy(
        "policy-mps-and-metrics",
        {
            "devicePlugin": {"config": {"name": "sharing", "default": "mps"}, "mps": {"root": "/data/mps"}},
            "configMaps": {
                "sharing": {"mps": "version: v1\nsharing: {mps: {resources: [{name: nvidia.com/gpu, replicas: 4}]}}"}
            },
            "nodeStatusExporter": ON,
            "dcgmExporter": env(DCGM_EXPORTER_KUBERNETES_ENABLE_POD_LABELS="True")
            | {
                "hostNetwork": True,
                "hostPID": True,
                "annotations": {"prometheus.io/scrape": "true"},
                "hpcJobMapping": ON,
                "podLabelAllowlistRegex": ["^app$", "^team$"],
                "serviceMonitor": {"relabelings": [{"source_labels": ["pod"], "target_label": "owner"}]},
            },
        },
        has_service_monitors=True,
    ),
    policy(
        "policy-precompiled", only("driver") | {"driver": {"usePrecompiled": True, "version": "595"}}, systems=KERNELS
    ),
    policy("policy-mixed-runtimes", other_runtimes=("crio",)),
    policy("policy-migrated", only("driver", "toolkit"), came_by_migration=True),
    policy(
        "policy-kubevirt",
        only("validator")
        | dict.fromkeys(("sandboxWorkloads", "vfioManager", "vgpuDeviceManager", "sandboxDevicePlugin"), ON)
        | {
            "vgpuManager": ON
            | {"repository": "registry.example.com", "version": "580.1", "kernelModuleConfig": {"name": "modules"}}
        },
        config_keys=CONFIG_KEYS,
    ),
    policy(
        "policy-kata",
        only("validator") | {"sandboxWorkloads": ON | {"mode": "kata"}, "ccManager": ON, "kataSandboxDevicePlugin": ON},
    ),
    dra("dra"),
    dra(
        "dra-everything",
        {
            "draDriver": TUNED | {"featureGates": {"PassthroughSupport": True, "MPSSupport": True}},
            "dcgm": ON,
            "hostPaths": {"kubeletRootDir": "/data/kubelet"},
        },
        has_compute_domains=True,
    ),
    dra(
        "dra-beta-api",
        {"draDriver": OFF, "dcgmExporter": OFF, "daemonsets": {"updateStrategy": "OnDelete"}},
        dra_api_version="resource.k8s.io/v1beta1",
    ),
    pool("pool"),
    pool(
        "pool-vgpu-guest",
        {"licensingConfig": {"configMapName": "licence"}, "virtualTopologyConfig": {"name": "topology"}},
    ),
    pool("pool-mixed-fleet", systems=(UBUNTU, RHEL, SLES)),
    pool(
        "pool-everything",
        TUNED
        | {
            "kernelModuleType": "open",
            "secretEnv": "proxy",
            "rdma": {"enabled": True, "useHostMofed": True},
            "gds": ON,
            "gdrcopy": ON,
            "kernelModuleConfig": {"name": "modules"},
            "repoConfig": {"name": "repos"},
            "certConfig": {"name": "certs"},
            "licensingConfig": {"secretName": "licence"},
            "startupProbe": {"initialDelaySeconds": 0},
        },
        config_keys=CONFIG_KEYS,
    ),
]
