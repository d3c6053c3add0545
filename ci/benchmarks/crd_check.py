"""`gpusteward crds check` over more and more stored objects: its time should grow with them, and its memory not."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from gpusteward.runtime.kube.objects import Obj
from gpusteward_render.documents import dump_yaml
from gpusteward_sandbox.sandbox import Sandbox, start_sandbox

TEXT = {"type": "string"}
# Peak memory from inside: the figure that `wait` gives starts at the size of the parent process.
MEASURED = """
import atexit, sys
from gpusteward.cli.main import main
atexit.register(lambda: print(next(line for line in open("/proc/self/status") if "VmHWM" in line), file=sys.stderr))
main()
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, nargs="+", default=[1000, 10000])
    sizes = sorted(parser.parse_known_args()[0].objects)
    with start_sandbox(controllers=False, audit=False) as sandbox:
        sandbox.create_crds([widgets({"size": {"type": "integer"}, "colour": TEXT})])
        # Every object loses a field, and every other one breaks a CEL rule that the server has to evaluate.
        even = {"type": "integer", "x-kubernetes-validations": [{"rule": "self % 2 == 0"}]}
        chart = write_chart(sandbox.plane.folder / "chart", widgets({"size": even}))
        seconds = []
        for have, size in zip([0, *sizes], sizes, strict=False):
            sandbox.create_many(map(widget, range(have, size)))
            best, mebibytes = min(measure(sandbox, chart, size) for _ in range(3))
            seconds.append(best)
            print(f"crds check, {size} objects: {best:.2f} s = {best / seconds[0]:.1f} x, {mebibytes:.0f} MiB")


def widgets(fields: Obj) -> Obj:
    parts = {"type": "array", "items": {"type": "object", "properties": {"name": TEXT, "image": TEXT}}}
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields | {"parts": parts}}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Cluster",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
        },
    }


def widget(number: int) -> Obj:
    parts = [{"name": f"part-{part}", "image": f"example.invalid/widget:{number}"} for part in range(20)]
    spec = {"size": number, "colour": "red", "parts": parts}
    return {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": f"w{number}"}, "spec": spec}


def write_chart(folder: Path, crd: Obj) -> Path:
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: widgets, version: 1.0.0}")
    (folder / "templates" / "crd.yaml").write_text(dump_yaml(crd))
    return folder


def measure(sandbox: Sandbox, chart: Path, size: int) -> tuple[float, float]:
    command = [sys.executable, "-c", MEASURED, "crds", "check", "--chart", os.fspath(chart), "-o", "json"]
    started = time.monotonic()
    result = subprocess.run(command, env=sandbox.environment(), capture_output=True, text=True)
    seconds = time.monotonic() - started
    hurt = sorted(change["hurt"] for change in json.loads(result.stdout or '{"changes": []}')["changes"])
    if hurt != [size // 2, size]:
        raise SystemExit(f"the check found {hurt} of {size} objects hurt:\n{result.stderr}")
    return seconds, int(result.stderr.split()[-2]) / 1024


if __name__ == "__main__":
    main()
