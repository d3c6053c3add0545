"""The release workflow's own scripts, with stand-ins for the programs that would reach a registry."""

import os
import subprocess

import pytest
import yaml

from gpusteward_render.charts import CHECKOUT

WORKFLOW = yaml.safe_load((CHECKOUT / ".github" / "workflows" / "release.yaml").read_text())
DIGEST = f"sha256:{'a' * 64}"
STAND_INS = {
    "docker": f"""echo '{{"containerimage.digest": "{DIGEST}"}}' > image.json""",
    "helm": f"echo 'Digest: {DIGEST}' >&2",
    "jq": "cut -d '\"' -f 4 image.json",
    "cosign": "",
}


@pytest.fixture
def run(tmp_path):
    def step(job, name, programs=STAND_INS, **more):
        for program, script in programs.items():
            (tmp_path / program).write_text(f'#!/bin/sh\necho {program} "$@" >> calls\n{script}\n')
            (tmp_path / program).chmod(0o755)
        (script,) = (one["run"] for one in WORKFLOW["jobs"][job]["steps"] if one.get("id") == name)
        env = {
            "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
            "RUNNER_TEMP": str(tmp_path),
            "GITHUB_REF_NAME": "v1.2.3",
            "GITHUB_REPOSITORY_OWNER": "Acme",
            "GITHUB_OUTPUT": "output",
            "GITHUB_STEP_SUMMARY": "summary",
        }
        return subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=tmp_path, env=env | more).returncode

    return step


def test_the_release_signs_the_image_of_both_architectures_and_both_charts_by_digest(run, tmp_path):
    assert (run("image", "push"), run("charts", "push")) == (0, 0)
    outputs = [line.partition("=")[2] for line in (tmp_path / "output").read_text().splitlines()]
    assert run("sign", "sign", REFERENCES=" ".join(outputs)) == 0
    calls = (tmp_path / "calls").read_text().splitlines()
    assert "--platform linux/amd64,linux/arm64 --push --tag ghcr.io/acme/gpusteward:1.2.3" in calls[0]
    expected = [
        f"ghcr.io/acme/{name}@{DIGEST}" for name in ("gpusteward", "charts/gpusteward-crds", "charts/gpusteward")
    ]
    for verb in ("sign", "verify"):
        assert [call.split()[-1] for call in calls if call.startswith(f"cosign {verb}")] == expected


@pytest.mark.parametrize("helm", ["exit 1", "echo Pushed"])
def test_a_push_with_no_digest_stops_the_release(run, helm):
    assert run("charts", "push", {"helm": helm}) != 0


def test_a_tag_of_another_version_stops_the_release(run, tmp_path):
    (tmp_path / "dist").mkdir()
    (tmp_path / "dist" / "gpusteward-1.2.3.tgz").touch()
    assert (run("dist", "version"), run("dist", "version", GITHUB_REF_NAME="v1.2.4")) == (0, 1)


def test_the_job_that_can_sign_runs_no_code_of_the_repository():
    (signer,) = (job for job in WORKFLOW["jobs"].values() if "id-token" in job["permissions"])
    assert [step["uses"].partition("@")[0] for step in signer["steps"] if "uses" in step] == [
        "sigstore/cosign-installer"
    ]
    assert WORKFLOW["permissions"] == {}
