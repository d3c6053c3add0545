"""Runs the Jobs' shell scripts against a folder that stands for the node. Every program that acts is a stand-in."""

import os
import subprocess

import pytest

from gpusteward_render.manifests import environment
from gpusteward_render.node_jobs import REBOOT_REFUSED

GPU = "GPU-8f6d2c1e-4b7a-4e0c-9d35-1a2b3c4d5e6f"
_CHROOT = f"""case "$*" in
  *uuid,persistence_mode*) echo "{GPU}, Enabled";;
  *query-gpu=uuid*) echo {GPU};;
  *--gpu-reset*) exit ${{RESET_CODE:-0}};;
esac"""


@pytest.fixture
def run(tmp_path):
    def run(script, files, *args, **env):
        """Gives the exit code, the calls of the stand-ins, and what the script has told the status."""
        stand_ins = {"chroot": _CHROOT, "mount": "", "tool": "exit ${TOOL_CODE:-0}"}
        files = files | {
            f"bin/{name}": f'#!/bin/sh\necho {name} "$@" >> {tmp_path}/calls\n{text}'
            for name, text in stand_ins.items()
        }
        for path, text in (files | {"calls": "", "dev/termination-log": ""}).items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
            (tmp_path / path).chmod(0o755)
        text = environment().get_template(f"recovery/scripts/{script}.sh.j2").render()
        # The kubelet would rewrite these.
        assert "$(" not in text and "$$" not in text
        for root in ("/host", "/own-i2c", "/sys/bus/i2c", "/proc/sys", "/dev/termination-log"):
            text = text.replace(root, f"{tmp_path}{root}")
        env |= {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}", "REFUSED": str(REBOOT_REFUSED)}
        code = subprocess.run(["sh", "-c", text, script, *args], env=env, capture_output=True).returncode
        calls = (tmp_path / "calls").read_text().replace(str(tmp_path), "").splitlines()
        return code, calls, (tmp_path / "dev/termination-log").read_text()

    return run


def driver_at(root):
    return {f"host{root}/{path}": "x" for path in ("usr/bin/nvidia-smi", "dev/null", "sys/bus/x")}


NOTED = {"host/run/nvidia/validations/driver-ready": "IS_HOST_DRIVER=false\nNVIDIA_DRIVER_ROOT=/opt/driver\n"}


@pytest.mark.parametrize(
    ("files", "root"),
    [
        (driver_at("/run/nvidia/driver") | driver_at(""), "/host/run/nvidia/driver"),
        (driver_at(""), "/host/"),
        (driver_at("/opt/driver") | driver_at("") | NOTED, "/host/opt/driver"),
        ({"host/home/kubernetes/bin/nvidia/bin/nvidia-smi": "x"}, "/host"),
    ],
    ids=["container", "host", "driverInstallDir", "GKE"],
)
def test_a_reset_follows_the_nodes_driver_and_lifts_persistence_mode_meanwhile(run, files, root):
    code, calls, _ = run("gpu-reset", files, "--gpu-reset", "-i", GPU)
    commands = (f"-pm 0 -i {GPU}", f"--gpu-reset -i {GPU}", f"-pm 1 -i {GPU}")
    assert (code, calls[1:]) == (0, [f"chroot {root} nvidia-smi {command}" for command in commands])


def test_with_no_driver_the_reset_names_the_field_to_set(run):
    assert run("gpu-reset", {}, "--gpu-reset") == (
        1,
        [],
        "gpusteward: found no nvidia-smi on the node; set nvidiaSmi.driverRoot\n",
    )


def test_a_failed_reset_names_who_holds_a_gpu(run, tmp_path):
    (tmp_path / "host/proc/77/fd").mkdir(parents=True)
    (tmp_path / "host/proc/77/fd/5").symlink_to("/dev/nvidia0")
    code, calls, told = run(
        "gpu-reset", driver_at("") | {"host/proc/77/comm": "nv-hostengine\n"}, "--gpu-reset", RESET_CODE="255"
    )
    assert (code, told) == (1, "gpusteward: nvidia-smi exited with 255, and a GPU is held open by nv-hostengine (77)\n")
    assert calls[-1].endswith(f"-pm 1 -i {GPU}")


def test_the_health_check_writes_the_line_that_nvsentinel_waits_for(run):
    code, calls, _ = run("gpu-check", driver_at(""), "-q", "-i", GPU)
    assert (code, calls[-1].endswith(f"GPU reset executed: {GPU}, success: true")) == (0, True)


@pytest.mark.parametrize(
    ("boot", "tool_code", "expected"),
    [
        ("this", 0, (0, ["tool now"])),
        ("other", 0, (0, [])),
        ("this", 1, (REBOOT_REFUSED, ["tool now"])),
        ("this", 143, (0, ["tool now"])),
    ],
)
def test_the_reboot_command_runs_only_in_the_boot_that_was_approved(run, boot, tool_code, expected):
    files = {"proc/sys/kernel/random/boot_id": "this\n"}
    assert run("reboot", files, "tool", "now", BOOT_ID=boot, TOOL_CODE=str(tool_code))[:2] == expected


@pytest.mark.parametrize(("boot", "code"), [("this", 0), ("other", 1)])
def test_talosctl_starts_only_in_the_boot_that_was_approved(run, boot, code):
    assert run("this-boot", {"proc/sys/kernel/random/boot_id": "this\n"}, BOOT_ID=boot)[0] == code


@pytest.mark.parametrize(("bdf", "shown"), [("0000:05:00.0", ["1-0040"]), ("0000:06:00.0", [])])
def test_xpu_smi_sees_only_the_amc_of_the_faulty_card(run, tmp_path, bdf, shown):
    devices, own = tmp_path / "sys/bus/i2c/devices", tmp_path / "own-i2c"
    for folder in (devices, own):
        folder.mkdir(parents=True)
    cards = {f"{bus}-0040": f"sys/devices/0000:0{bus + 4}:00.0/i2c-{bus}/{bus}-0040" for bus in (0, 1)}
    for name, place in cards.items():
        (devices / name).symlink_to(tmp_path / place)
    code, calls, _ = run("only-its-amc", {f"{place}/name": "amc\n" for place in cards.values()}, "tool", GPU_BDF=bdf)
    assert ([link.name for link in own.iterdir()], code, "tool" in calls) == (shown, int(not shown), bool(shown))
