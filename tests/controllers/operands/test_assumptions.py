"""What NVIDIA's containers take for granted about whoever deploys them. No GPU can check it here, so these do."""

from functools import cache

import pytest
import yaml

from gpusteward.controllers.operands.owned import component_of
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.objects import dig, labels_of, name_of
from gpusteward_render.errors import InputError
from gpusteward_render.operands import marks
from tests.controllers.operands.builders import (
    DRA_PLUGIN,
    PLUGIN,
    containers,
    env_of,
    manifests_of,
    only,
    pod_spec,
    rights_of,
)
from tests.manifests.case import all_cases, rendered
from tests.support.objects import NS

VALIDATOR = "nvidia-operator-validator"
TOOLKIT = "nvidia-container-toolkit-daemonset"
MIG = "nvidia-mig-manager"
GFD = "gpu-feature-discovery"
VALIDATIONS = "/run/nvidia/validations"

# The driver manager pauses the label, then waits for the pod with the `app` to go.
PAUSED_LABEL_BY_APP = {
    VALIDATOR: ("operator-validator", "dra-validator"),
    TOOLKIT: ("container-toolkit",),
    PLUGIN: ("device-plugin",),
    GFD: (GFD,),
    "nvidia-dcgm": ("dcgm",),
    "nvidia-dcgm-dra": ("dcgm",),
    "nvidia-dcgm-exporter": ("dcgm-exporter",),
    "nvidia-dcgm-exporter-dra": ("dcgm-exporter",),
    MIG: ("mig-manager",),
    DRA_PLUGIN: ("dra-driver",),
    "nvidia-sandbox-validator": ("sandbox-validator",),
    "nvidia-sandbox-device-plugin-daemonset": ("sandbox-device-plugin",),
    "nvidia-vgpu-device-manager": ("vgpu-device-manager",),
    # It knows no such app, and this pod ends with the plugin's.
    "nvidia-device-plugin-mps-control-daemon": ("device-plugin",),
}
# These run the driver manager themselves, or keep no GPU open.
NOT_PAUSED = (
    marks.DRIVER,
    marks.VFIO_MANAGER,
    marks.VGPU_MANAGER,
    marks.CC_MANAGER,
    marks.KATA_DEVICE_PLUGIN,
    marks.NODE_STATUS_EXPORTER,
)


@cache
def every_case():
    return {name: list(rendered(name).objects.values()) for name in all_cases() if name.startswith("operands/")}


def case(name):
    return every_case()[f"operands/{name}"]


def every_daemonset(*components):
    found = (obj for objects in every_case().values() for obj in objects if obj["kind"] == "DaemonSet")
    return [daemonset for daemonset in found if not components or component_of(daemonset) in components]


def daemonset(case_name, name):
    (found,) = (obj for obj in case(case_name) if obj["kind"] == "DaemonSet" and name_of(obj).startswith(name))
    return found


def host_mounts(workload, container):
    """The host's path by the container's."""
    volumes = {volume["name"]: dig(volume, "hostPath", "path") for volume in pod_spec(workload)["volumes"]}
    return {mount["mountPath"]: volumes[mount["name"]] for mount in container.get("volumeMounts", ())}


def mount(container, path):
    return next(mount for mount in container["volumeMounts"] if mount["mountPath"] == path)


def app_of(workload):
    return workload["spec"]["template"]["metadata"]["labels"]["app"]


def gates_of(workload):
    return {key: value for key, value in pod_spec(workload)["nodeSelector"].items() if ".deploy." in key}


def test_every_driver_validation_waits_for_our_driver_and_may_list_daemonsets():
    steps = 0
    for name, objects in every_case().items():
        for workload in (obj for obj in objects if obj["kind"] == "DaemonSet"):
            for step in (c for c in containers(workload).values() if env_of(c).get("COMPONENT") == "driver"):
                steps += 1
                has_our_driver = not name.endswith(("-tuned", "-crio-without-cdi", "-kubevirt", "-kata"))
                assert (".driver-ctr-ready" in str(step["command"])) == has_our_driver, name
                assert ("namespace", "apps", "daemonsets", "list") in rights_of(objects, workload)
                assert step["securityContext"]["runAsUser"] == 0
                assert env_of(step)["OPERATOR_NAMESPACE"] == "metadata.namespace"
    assert steps > len(every_case())


def test_a_driver_validation_that_makes_device_nodes_sees_the_driver_at_its_path_on_the_host():
    for workload in every_daemonset():
        if step := containers(workload).get("driver-validation"):
            env = env_of(step)
            folder, inside = env["DRIVER_INSTALL_DIR"], env["DRIVER_INSTALL_DIR_CTR_PATH"]
            assert host_mounts(workload, step)[inside] == folder
            assert mount(step, inside)["mountPropagation"] == "HostToContainer"
            assert inside == folder or env.get("DISABLE_DEV_CHAR_SYMLINK_CREATION") == "true", name_of(workload)


@pytest.mark.parametrize(
    ("driver", "waits"),
    [
        ({"useNvidiaDriverCRD": True, "enabled": False}, True),
        ({"enabled": False}, False),
        ({"usePrecompiled": True}, False),
    ],
)
def test_validation_waits_for_a_driver_container_only_where_we_deploy_one(driver, waits):
    toolkit = manifests_of("ClusterPolicy", only("toolkit") | {"driver": driver})[-1]
    assert (".driver-ctr-ready" in str(containers(toolkit)["driver-validation"]["command"])) == waits


@pytest.mark.parametrize("name", ["nvidia-driver-ctr", "nvidia-peermem-ctr"])
def test_each_container_of_the_driver_image_sees_the_module_parameters(name):
    driver = daemonset("pool-everything", "nvidia-gpu-driver")
    assert "/drivers/nvidia.conf" in host_mounts(driver, containers(driver)[name])


def test_the_validator_has_the_names_that_its_test_pod_needs_and_may_make_that_pod():
    validator = daemonset("policy", VALIDATOR)
    assert (name_of(validator), pod_spec(validator)["serviceAccountName"]) == (VALIDATOR, VALIDATOR)
    needed = {("namespace", "apps", "daemonsets", "get"), *(("namespace", "", "pods", v) for v in ("create", "delete"))}
    assert needed <= rights_of(case("policy"), validator)
    steps = containers(validator)
    assert [env_of(c).get("COMPONENT") for c in steps.values()] == ["driver", "toolkit", "cuda", "plugin", None]
    assert env_of(steps["cuda-validation"])["VALIDATOR_IMAGE"] == steps["cuda-validation"]["image"]
    assert env_of(steps["plugin-validation"])["WITH_WORKLOAD"] == "false"
    assert "plugin-validation" not in containers(daemonset("policy-tuned", VALIDATOR))


def test_a_container_that_loads_driver_ready_has_both_places_that_it_may_name():
    loaders = [
        (workload, container)
        for workload in every_daemonset()
        for container in containers(workload).values()
        if f". {VALIDATIONS}/driver-ready" in str(container.get("command"))
    ]
    assert {component_of(w) for w, _ in loaders} == {"toolkit", "device-plugin", "mig-manager", "dra-plugin"}
    for workload, container in loaders:
        assert {"/host", "/driver-root", VALIDATIONS} <= host_mounts(workload, container).keys()
    validator = daemonset("policy", VALIDATOR)
    assert host_mounts(validator, containers(validator)["driver-validation"])["/host-dev-char"] == "/dev/char"


def test_the_driver_manager_can_stop_and_wait_for_every_pod_that_uses_the_driver():
    users = [workload for workload in every_daemonset() if component_of(workload) not in NOT_PAUSED]
    assert {app_of(workload) for workload in users} == PAUSED_LABEL_BY_APP.keys()
    for workload in users:
        assert gates_of(workload) in [{keys.deploy(gate): "true"} for gate in PAUSED_LABEL_BY_APP[app_of(workload)]]
        assert workload["metadata"]["namespace"] == NS


def test_every_gate_is_one_that_labeling_sets_for_that_stack_and_only_true_opens_it():
    for workload in every_daemonset():
        owner, selector = labels_of(workload)[marks.OWNER_KIND], pod_spec(workload)["nodeSelector"]
        ((gate, value),) = gates_of(workload).items()
        assert value == "true"
        assert gate in (
            keys.DEPLOY_LABELS - (keys.DRA_SET - keys.CONTAINER_SET) if owner == "ClusterPolicy" else keys.DRA_SET
        )
        # The driver manager would wait for a pod with this gate as for someone else's GPU client.
        assert gate != keys.deploy("client")
        rest = {"ClusterPolicy": {keys.MODE: "device-plugin"}, "GPUCluster": {keys.MODE: "dra"}}
        expected = {} if name_of(workload) == DRA_PLUGIN else rest.get(owner, {keys.OWNER: "blue"})
        shares = {"nvidia.com/mps.capable": "true"} if component_of(workload) == marks.MPS else {}
        assert selector == {gate: "true"} | expected | shares


def test_no_daemonset_selects_the_pods_of_another():
    together = [*case("policy-monitoring"), *case("dra-everything"), *case("pool-mixed-fleet"), *case("policy-crio")]
    workloads = {name_of(obj): obj for obj in together if obj["kind"] in ("DaemonSet", "Deployment")}
    for name, workload in workloads.items():
        selector = workload["spec"]["selector"]["matchLabels"].items()
        pods = {other: obj["spec"]["template"]["metadata"]["labels"] for other, obj in workloads.items()}
        assert [other for other, labels in pods.items() if selector <= labels.items()] == [name]


def test_the_driver_manager_drains_nothing_and_agrees_with_the_driver_on_paths_and_digest():
    for driver in every_daemonset(marks.DRIVER):
        manager, main = (containers(driver)[name] for name in ("k8s-driver-manager", "nvidia-driver-ctr"))
        assert env_of(manager)["ENABLE_AUTO_DRAIN"] == "false"
        assert env_of(manager)["OPERATOR_NAMESPACE"] == "metadata.namespace"
        assert env_of(manager)["DRIVER_CONFIG_DIGEST"] == env_of(main)["DRIVER_CONFIG_DIGEST"] != ""
        for container in (manager, main):
            assert host_mounts(driver, container)["/run/nvidia"] == "/run/nvidia"
            assert mount(container, "/run/nvidia")["mountPropagation"] == "Bidirectional"
        assert labels_of(driver)["app.kubernetes.io/component"] == "nvidia-driver"
        assert (driver["spec"]["updateStrategy"], pod_spec(driver)["hostPID"]) == ({"type": "OnDelete"}, True)
    needed = {("cluster", "", "nodes", "patch"), ("cluster", "resource.k8s.io", "resourceclaims", "get")}
    assert needed <= rights_of(case("pool"), daemonset("pool", "nvidia-gpu-driver"))


@pytest.mark.parametrize(
    ("spec", "reloads"),
    [
        ({"version": "600.1"}, True),
        ({"kernelModuleType": "open"}, True),
        ({"env": [{"name": "A", "value": "1"}]}, True),
        ({"args": ["init", "--accept-license"]}, True),
        ({"rdma": {"enabled": True}}, True),
        ({"gds": {"enabled": True}}, True),
        ({"kernelModuleConfig": {"name": "modules"}}, True),
        ({"gds": {"version": "9"}}, False),
        ({"resources": {"limits": {"cpu": 4}}, "tolerations": [], "labels": {"a": "b"}}, False),
        ({"manager": {"version": "v9"}, "upgradePolicy": {"maxParallelUpgrades": 3}}, False),
    ],
)
def test_the_digest_changes_only_with_what_goes_into_the_modules(spec, reloads):
    def digest(objects):
        return env_of(containers(objects[-1])["nvidia-driver-ctr"])["DRIVER_CONFIG_DIGEST"]

    assert (digest(manifests_of("NVIDIADriver", spec)) != digest(case("pool"))) == reloads


@pytest.mark.parametrize("driver", [{}, {"enabled": False, "useNvidiaDriverCRD": True}])
def test_a_custom_driver_folder_is_refused_since_our_driver_cannot_move(driver):
    with pytest.raises(InputError, match=r"spec\.hostPaths\.driverInstallDir: .* /run/nvidia/driver"):
        manifests_of("ClusterPolicy", {"driver": driver, "hostPaths": {"driverInstallDir": "/opt/driver"}})


def test_the_mig_manager_can_reach_its_clients_its_config_map_and_the_hosts_bus():
    manager = daemonset("policy", MIG)
    container = containers(manager)[MIG]
    assert env_of(container)["DEFAULT_GPU_CLIENTS_NAMESPACE"] == "metadata.namespace"
    assert not mount(container, "/host").get("readOnly")
    assert pod_spec(manager)["hostPID"]
    assert "CONFIG_FILE" not in env_of(container)
    needed = {
        ("namespace", "", "configmaps", "create"),
        ("namespace", "", "pods", "delete"),
        ("cluster", "", "nodes", "update"),
    }
    assert needed <= rights_of(case("policy"), manager)


def test_feature_discovery_can_publish_in_either_way():
    gfd = daemonset("policy", GFD)
    assert ("namespace", "nfd.k8s-sigs.io", "nodefeatures", "create") in rights_of(case("policy"), gfd)
    assert (
        env_of(containers(gfd)[GFD]).items() >= {"NAMESPACE": "metadata.namespace", "POD_NAME": "metadata.name"}.items()
    )
    assert "/etc/kubernetes/node-feature-discovery/features.d" in host_mounts(gfd, containers(gfd)[GFD])


@pytest.mark.parametrize(
    ("name", "handlers", "runtime_class"),
    [
        ("policy", ["nvidia", "nvidia-cdi", "nvidia-legacy"], "nvidia"),
        ("policy-crio-without-cdi", ["nvidia"], None),
        ("policy-nri", [], None),
    ],
)
def test_runtime_classes_match_the_toolkits_handlers(name, handlers, runtime_class):
    classes = [(name_of(obj), obj["handler"]) for obj in case(name) if obj["kind"] == "RuntimeClass"]
    assert classes == [(handler, handler) for handler in handlers]
    for workload in (obj for obj in case(name) if obj["kind"] == "DaemonSet"):
        comes_first = component_of(workload) in (marks.DRIVER, marks.TOOLKIT)
        assert pod_spec(workload).get("runtimeClassName") == (None if comes_first else runtime_class)
        asked_for = dig(workload, "spec", "template", "metadata", "annotations", default={})
        assert len(asked_for) == (name == "policy-nri" and not comes_first)
        assert {key.removeprefix("nvidia.cdi.k8s.io/container.") for key in asked_for} <= containers(workload).keys()


def test_the_toolkit_gets_k3s_paths_as_its_container_sees_them():
    toolkit = daemonset("policy-k3s-time-slicing", TOOLKIT)
    container = containers(toolkit)["nvidia-container-toolkit-ctr"]

    def on_host(variable):
        folder, _, file = env_of(container)[variable].rpartition("/")
        return f"{host_mounts(toolkit, container)[folder]}/{file}"

    assert on_host("RUNTIME_SOCKET") == on_host("CONTAINERD_SOCKET") == "/run/k3s/containerd/containerd.sock"
    assert on_host("RUNTIME_CONFIG") == "/var/lib/rancher/k3s/agent/etc/containerd/config.toml"
    assert on_host("RUNTIME_DROP_IN_CONFIG") == env_of(container)["RUNTIME_DROP_IN_CONFIG_HOST_PATH"]


@pytest.mark.parametrize("name", [PLUGIN, GFD])
def test_the_config_manager_signals_a_process_that_is_started_by_that_name(name):
    workload = daemonset("policy-k3s-time-slicing", name)
    process = env_of(containers(workload)["config-manager"])["PROCESS_TO_SIGNAL"]
    command = containers(workload)[process]["command"]
    assert command == [process] or command[2].endswith(f'\nexec {process} "$@"\n')
    assert pod_spec(workload)["shareProcessNamespace"]
    assert env_of(containers(workload)[process])["CONFIG_FILE"] == "/config/config.yaml"


def test_the_compute_domain_controller_finds_the_names_that_it_uses():
    names = {(obj["kind"], name_of(obj)) for obj in case("dra-everything")}
    assert names >= {
        ("ServiceAccount", "compute-domain-daemon-service-account"),
        ("DeviceClass", "compute-domain-daemon.nvidia.com"),
        ("DeviceClass", "compute-domain-default-channel.nvidia.com"),
    }
    assert "compute-domain" not in str(case("dra"))


@pytest.mark.parametrize("args", [["--accept-license"], ["init", "--accept-license"]])
def test_the_drivers_options_follow_its_subcommand(args):
    driver = manifests_of("NVIDIADriver", {"args": args})[-1]
    assert containers(driver)["nvidia-driver-ctr"]["args"] == ["init", "--accept-license"]


def test_validation_links_devices_below_the_hosts_root():
    for name in (TOOLKIT, VALIDATOR):
        workload = daemonset("policy-tuned", name)
        assert host_mounts(workload, containers(workload)["driver-validation"])["/host-dev-char"] == "/rootfs/dev/char"


def test_the_exporter_has_minutes_to_start_on_a_node_with_many_gpus():
    for workload in every_daemonset(marks.DCGM_EXPORTER):
        probe = containers(workload)["nvidia-dcgm-exporter"]["startupProbe"]
        assert probe["periodSeconds"] * probe["failureThreshold"] >= 300


@pytest.mark.parametrize(("engine", "is_local"), [("localhost:5555", True), ("127.0.0.1", True), ("dcgm:5555", False)])
def test_the_exporter_shares_the_hosts_network_only_to_reach_an_engine_there(engine, is_local):
    settings = {"env": [{"name": "DCGM_REMOTE_HOSTENGINE_INFO", "value": engine}]}
    exporter = manifests_of("ClusterPolicy", only() | {"dcgmExporter": settings})[-1]
    assert pod_spec(exporter).get("hostNetwork", False) == is_local


def test_the_mig_manager_has_layouts_for_a_driver_that_cannot_list_its_profiles():
    manager = daemonset("policy", MIG)
    folder, _, key = env_of(containers(manager)[MIG])["DEFAULT_CONFIG_FILE"].rpartition("/")
    (volume,) = (
        v for v in pod_spec(manager)["volumes"] if v["name"] == mount(containers(manager)[MIG], folder)["name"]
    )
    (config,) = (obj for obj in case("policy") if name_of(obj) == volume["configMap"]["name"])
    assert yaml.safe_load(config["data"][key])["mig-configs"]["all-disabled"] == [
        {"devices": "all", "mig-enabled": False}
    ]


def test_the_dra_plugin_can_pull_its_own_image_for_the_mps_daemons_that_it_starts():
    env = env_of(containers(daemonset("dra-everything", DRA_PLUGIN))["gpus"])
    assert (env["IMAGE_PULL_SECRETS"], env["IMAGE_PULL_POLICY"]) == ("registry", "Always")


def test_what_the_operands_make_themselves_never_looks_like_ours():
    """The MIG manager's ConfigMap and the compute-domain DaemonSets lack this label, which is all that we watch."""
    for objects in every_case().values():
        assert all(
            component_of(obj) in (*marks.COMPONENTS, marks.OWNER_LINK) and marks.OWNER_KIND in labels_of(obj)
            for obj in objects
        )
