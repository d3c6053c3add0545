"""Runs the pods' shell scripts against a folder that stands for the node, with stand-ins for NVIDIA's programs."""

import os
import subprocess

import pytest
import yaml

from gpusteward_render.manifests import environment

PROGRAMS = ("nvidia-smi", "nvidia-validator", "nvidia-toolkit", "nvidia-device-plugin", "nvidia-mig-manager", "tool")
FILES = "run/nvidia/validations"
WAITS = 75


@pytest.fixture
def run(tmp_path):
    def program(name, text):
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    def run(script, files, *args, show="", broken=(), pause="kill -USR1 $PPID", **env):
        """A script that would wait ends with WAITS. Each program prints its name, its arguments and `show`."""
        for name in PROGRAMS:
            program(name, f'echo {name} "$@" {show}; exit {int(name in broken)}')
        program("sleep", pause)
        program("uname", "echo 6.1.0+rt-7+")
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).mkdir() if text is None else (tmp_path / path).write_text(text)
        text = environment().get_template(f"operands/scripts/{script}.sh.j2").render()
        # The kubelet would rewrite these.
        assert "$(" not in text
        assert "$$" not in text
        for root in ("/run/nvidia", "/sys/module", "/host"):
            text = text.replace(root, f"{tmp_path}{root}")
        command = ["sh", "-c", f"trap 'exit {WAITS}' USR1\n{text}", script, *args]
        env["PATH"] = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
        result = subprocess.run(command, env=env, capture_output=True, text=True)
        return result.returncode, result.stdout.splitlines()

    (tmp_path / "bin").mkdir()
    return run


LOADED = {"sys/module/nvidia/refcnt": "0"}


@pytest.mark.parametrize(
    ("files", "broken", "culprit"),
    [
        ({}, (), "module"),
        (LOADED | {f"{FILES}/.driver-daemons-status": "NotReady\n"}, (), "daemons"),
        (LOADED, ("nvidia-smi",), "nvidia-smi"),
    ],
)
def test_the_probe_reports_no_driver_that_does_not_work(run, tmp_path, files, broken, culprit):
    code, (message,) = run("probe-driver", files, broken=broken)
    assert (code, culprit in message) == (1, True)
    assert not (tmp_path / FILES / ".driver-ctr-ready").exists()


@pytest.mark.parametrize("files", [LOADED, LOADED | {f"{FILES}/.driver-daemons-status": "Ready\n"}])
def test_validation_checks_each_module_that_the_probe_reports(run, tmp_path, files):
    assert run("probe-driver", files, GDS_ENABLED="true", GPU_DIRECT_RDMA_ENABLED="true")[0] == 0
    assert yaml.safe_load((tmp_path / FILES / ".driver-ctr-ready").read_text()) == {
        "GDRCOPY_ENABLED": False,
        "GDS_ENABLED": True,
        "GPU_DIRECT_RDMA_ENABLED": True,
    }
    steps = [f"nvidia-validator {component}" for component in ("nvidia-fs", "nvidia-peermem", "driver")]
    assert run("validate-driver", {}, show="$COMPONENT", COMPONENT="driver") == (0, steps)
    assert run("validate-driver", {}, show="$COMPONENT", broken=("nvidia-validator",)) == (1, steps[:1])


@pytest.mark.parametrize("folder", ["usr/bin", "opt/bin"])
def test_validation_waits_for_the_driver_container_unless_the_host_has_a_driver(run, tmp_path, folder):
    smi = f"host/{folder}/nvidia-smi"
    assert run("validate-driver", {f"{FILES}/driver-ready": "stale", smi: ""})[0] == WAITS
    assert not (tmp_path / FILES / "driver-ready").exists()
    assert run("validate-driver", {smi: "a program"}) == (0, ["nvidia-validator"])


def test_validation_notices_a_host_driver_that_is_installed_while_it_waits(run, tmp_path):
    smi = tmp_path / "host/usr/bin/nvidia-smi"
    install_once = f"if [ -e {smi} ]; then kill -USR1 $PPID; fi; echo a program > {smi}"
    code, printed = run("validate-driver", {"host/usr/bin": None}, pause=install_once)
    assert (code, printed[-1]) == (0, "nvidia-validator")


@pytest.mark.parametrize(
    ("script", "files", "show", "printed"),
    [
        ("start-toolkit", {}, "$NVIDIA_DRIVER_ROOT", "nvidia-toolkit tool a b /"),
        ("start-dra-plugin", {}, "$NVIDIA_DRIVER_ROOT", "tool a b /"),
        ("start-mig-manager", {}, "$WITH_SHUTDOWN_HOST_GPU_CLIENTS", "nvidia-mig-manager tool a b true"),
        (
            "start-device-plugin",
            {"sys/module/nvidia_fs": None},
            "$GDS_ENABLED/$MOFED_ENABLED/$GDRCOPY_ENABLED",
            "nvidia-device-plugin tool a b true/false/",
        ),
    ],
)
def test_a_program_starts_once_the_driver_is_ready_and_learns_where_it_is(run, script, files, show, printed):
    assert run(script, {})[0] == WAITS
    files = files | {f"{FILES}/driver-ready": "IS_HOST_DRIVER=true\nNVIDIA_DRIVER_ROOT=/\n"}
    assert run(script, files, "tool", "a b", show=show, pause="true", MOFED_ENABLED="false") == (0, [printed])


@pytest.mark.parametrize(
    ("script", "files"),
    [
        ("await-toolkit", {f"{FILES}/toolkit-ready": ""}),
        ("after-driver", {"run/nvidia/driver/usr/src": None, "sys/module/nvidia": None}),
    ],
)
def test_a_wait_ends_with_what_it_waits_for(run, script, files):
    assert run(script, {}, "tool")[0] == WAITS
    assert run(script, files, "tool")[0] == 0


def test_a_driver_for_another_system_does_not_start(run):
    files = {"host-etc/os-release": 'NAME="Red Hat"\nID="rhel"\nVERSION_ID="9.4"\n'}
    assert run("check-os", files, EXPECTED_OS="rhel 9.4") == (0, [])
    code, (message,) = run("check-os", files, EXPECTED_OS="ubuntu 24.04")
    assert (code, "the node runs rhel 9.4" in message) == (1, True)
    assert run("check-os", files, EXPECTED_OS="ubuntu 24.04", SKIP_OS_CHECK="true") == (0, [])


@pytest.mark.parametrize(("kernel", "code"), [("6.1.0_rt-7", 0), ("6.1.0_rt-6", 1)])
def test_a_precompiled_driver_starts_only_on_its_kernel(run, kernel, code):
    files = {"host-etc/os-release": "ID=debian\nVERSION_ID=12"}
    assert run("check-kernel", files, EXPECTED_OS="debian 12", EXPECTED_KERNEL=kernel)[0] == code


@pytest.mark.parametrize(
    ("workload", "ready", "code"),
    [("vm-passthrough", "vfio-pci", 0), ("vm-vgpu", "vgpu-devices", 0), ("vm-vgpu", "vfio-pci", WAITS)],
)
def test_a_sandbox_plugin_waits_for_the_devices_of_its_nodes_workload(run, workload, ready, code):
    assert run("await-vm-devices", {f"{FILES}/workload-type": workload, f"{FILES}/{ready}-ready": ""})[0] == code
