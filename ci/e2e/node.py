"""A one-node cluster with a real kubelet and containerd. This is the program that runs inside the namespaces."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from e2e import images, isolation
from e2e.host import CNI_PLUGINS
from e2e.isolation import STATE
from e2e.programs import run
from gpusteward.runtime.errors import Problem
from gpusteward_render.documents import dump_yaml
from gpusteward_sandbox.tools import tool
from gpusteward_sandbox.waiting import wait_for

NAME = "real-node"
NODE_IP = "10.200.0.1"
SERVICE_RANGE = "10.96.0.0/24"
# The API server listens on the address of the `kubernetes` Service itself, so no kube-proxy is needed.
API_IP = "10.96.0.1"
PKI = STATE / "pki"
ADMIN = STATE / "super-admin.conf"
CONTEXT = "kubernetes-super-admin@kubernetes"
SOCKET = "/run/containerd/containerd.sock"

_CONTAINERD = f"""
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{images.PAUSE}"
# Without CAP_SYS_RESOURCE, a pod could not start otherwise.
restrict_oom_score_adj = true
cni = {{ bin_dir = "{CNI_PLUGINS}", conf_dir = "{STATE}/cni" }}
"""
_POD_NETWORK = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "plugins": [
        {"type": "bridge", "isDefaultGateway": True, "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}
    ],
}
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {"x509": {"clientCAFile": f"{PKI}/ca.crt"}},
    "containerRuntimeEndpoint": f"unix://{SOCKET}",
    # The kubelet must not manage this machine's resources.
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "evictionHard": {"memory.available": "0%"},
    "failSwapOn": False,
    "imageGCHighThresholdPercent": 100,
    "makeIPTablesUtilChains": False,
    "oomScoreAdj": 0,
    "volumePluginDir": f"{STATE}/volume-plugins",
    # No DNS server answers there. With no address, every pod would get a Warning Event.
    "clusterDNS": ["10.96.0.10"],
    "resolvConf": "",
}


class Node:
    """It has no `stop`: its programs end with the namespaces."""

    def __init__(self) -> None:
        self._programs: dict[str, subprocess.Popen[bytes]] = {}

    def start(self) -> None:
        _make_network()
        _make_credentials()
        self._start_control_plane()
        (STATE / "cni").mkdir()
        (STATE / "cni" / "pods.conflist").write_text(json.dumps(_POD_NETWORK))
        self._spawn(Path("containerd"), config=_file("containerd.toml", _CONTAINERD))
        self._wait("containerd", "ctr", "version")
        config = _file("kubelet.yaml", dump_yaml(_KUBELET))
        self._spawn(tool("kubelet"), config=config, kubeconfig=STATE / "kubelet.conf", node_ip=NODE_IP)
        self._wait("the node", tool("kubectl"), "wait", f"node/{NAME}", "--for=condition=Ready", "--timeout=5s")

    def _start_control_plane(self) -> None:
        self._spawn(tool("etcd"), data_dir=STATE / "etcd")
        self._spawn(
            tool("kube-apiserver"),
            etcd_servers="http://127.0.0.1:2379",
            bind_address=API_IP,
            advertise_address=API_IP,
            secure_port=443,
            service_cluster_ip_range=SERVICE_RANGE,
            tls_cert_file=PKI / "apiserver.crt",
            tls_private_key_file=PKI / "apiserver.key",
            client_ca_file=PKI / "ca.crt",
            kubelet_client_certificate=PKI / "apiserver-kubelet-client.crt",
            kubelet_client_key=PKI / "apiserver-kubelet-client.key",
            kubelet_preferred_address_types="InternalIP",
            service_account_issuer="https://kubernetes.default.svc",
            service_account_key_file=PKI / "sa.pub",
            service_account_signing_key_file=PKI / "sa.key",
            authorization_mode="Node,RBAC",
            allow_privileged="true",
        )
        self._wait("the API server", tool("kubectl"), "get", "--raw=/readyz")
        # For logs and exec.
        access = ("--clusterrole=system:kubelet-api-admin", "--user=kube-apiserver-kubelet-client")
        run(tool("kubectl"), "create", "clusterrolebinding", "kubelet-api", *access)
        alone = {"kubeconfig": ADMIN, "leader_elect": "false", "secure_port": 0}
        self._spawn(tool("kube-scheduler"), **alone)
        self._spawn(
            tool("kube-controller-manager"),
            root_ca_file=PKI / "ca.crt",
            flex_volume_plugin_dir=_KUBELET["volumePluginDir"],
            **alone,
        )

    def _spawn(self, program: Path, **flags: object) -> None:
        args = [f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items()]
        with (STATE / f"{program.name}.log").open("wb") as log:
            self._programs[program.name] = subprocess.Popen([program, *args], stdout=log, stderr=log)

    def _wait(self, what: str, *probe: str | Path) -> None:
        def succeeds() -> bool:
            if stopped := [name for name, process in self._programs.items() if process.poll() is not None]:
                raise Problem(f"{', '.join(stopped)} stopped")
            return subprocess.run(probe, capture_output=True).returncode == 0

        wait_for(succeeds, what, 180)

    def last_words(self) -> str:
        logs = {name: (STATE / f"{name}.log").read_text(errors="replace").splitlines() for name in self._programs}
        return "\n".join(f"{name}: {line[:300]}" for name, lines in logs.items() for line in lines[-8:])


def _make_network() -> None:
    socket.sethostname(NAME)
    # An empty bridge holds the addresses, since not every kernel has dummy interfaces.
    steps = ["link set lo up", "link add node up type bridge", *(f"addr add {ip} dev node" for ip in (NODE_IP, API_IP))]
    run("ip", "-batch", "-", input="\n".join(steps))


def _make_credentials() -> None:
    """kubeadm creates the certificates, so that the pods see those of an ordinary cluster."""
    version = run(tool("kubeadm"), "version", "--output=short").strip()
    kubeadm = {"apiVersion": "kubeadm.k8s.io/v1beta3"}
    endpoint = {"localAPIEndpoint": {"advertiseAddress": API_IP, "bindPort": 443}}
    cluster = {
        "kubernetesVersion": version,
        "certificatesDir": str(PKI),
        "networking": {"serviceSubnet": SERVICE_RANGE},
    }
    documents = (
        kubeadm | endpoint | {"kind": "InitConfiguration"},
        kubeadm | cluster | {"kind": "ClusterConfiguration"},
    )
    config = f"--config={_file('kubeadm.yaml', dump_yaml(*documents))}"
    run(tool("kubeadm"), "init", "phase", "certs", "all", config)
    for name in ("super-admin", "kubelet"):
        run(tool("kubeadm"), "init", "phase", "kubeconfig", name, config, f"--kubeconfig-dir={STATE}")


def _file(name: str, text: str) -> Path:
    (STATE / name).write_text(text)
    return STATE / name


def main(system: str, wheels: str, *pytest_args: str) -> int:
    began = time.monotonic()
    isolation.set_up_mounts()
    os.environ |= {"KUBECONFIG": str(ADMIN), "KUBECACHEDIR": str(STATE / "kube")}
    print("Building the images and starting the node", flush=True)
    node = Node()
    try:
        with ThreadPoolExecutor() as pool:
            archives = pool.submit(images.build, Path(system), Path(wheels))
            node.start()
            for archive in archives.result():
                run("ctr", "--namespace=k8s.io", "images", "import", archive)
    except (Problem, TimeoutError) as error:
        print(f"{node.last_words()}\nError: {error}", file=sys.stderr)
        return 1
    print(f"Ready after {time.monotonic() - began:.0f} s", flush=True)
    # From here on, it is a disposable cluster like any other.
    return subprocess.call([sys.executable, "-m", "e2e", f"--context={CONTEXT}", *pytest_args])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
