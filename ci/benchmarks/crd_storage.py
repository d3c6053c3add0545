"""`gpusteward crds migrate-storage`, against a loop that sends one empty patch an object and does nothing else."""

import argparse
import subprocess
import sys
import time

from benchmarks.crd_check import MEASURED, TEXT, widget, widgets
from gpusteward.runtime.kube.kinds import Kind, Ref
from gpusteward_sandbox.sandbox import Sandbox, start_sandbox
from gpusteward_sandbox.waiting import wait_for


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, nargs="+", default=[1000, 10000])
    sizes = sorted(parser.parse_known_args()[0].objects)
    with start_sandbox(controllers=False, audit=False) as sandbox:
        sandbox.create_crds([widgets({"size": {"type": "integer"}, "colour": TEXT})])
        for have, size in zip([0, *sizes], sizes, strict=False):
            sandbox.create_many(map(widget, range(have, size)))
            store_in(sandbox, "v2")
            started = time.monotonic()
            for number in range(size):
                sandbox.client.patch(Ref(Kind("example.com/v2", "Widget"), f"w{number}"), {}, metadata_only=True)
            floor = time.monotonic() - started

            store_in(sandbox, "v1")
            started = time.monotonic()
            command = [sys.executable, "-c", MEASURED, "crds", "migrate-storage", "widgets.example.com", "--yes"]
            result = subprocess.run(command, env=sandbox.environment(), capture_output=True, text=True, check=True)
            seconds, mebibytes = time.monotonic() - started, int(result.stderr.split()[-2]) / 1024
            if any(
                b'"example.com/v1"' not in value[:40] for value in sandbox.etcd.values("/registry/example.com/widgets/")
            ):
                raise SystemExit("an object was not written again")
            print(f"migrate-storage of {size}: {seconds:.1f} s = {seconds / floor:.2f} x the loop, {mebibytes:.0f} MiB")


def store_in(sandbox: Sandbox, version: str) -> None:
    crd = widgets({"size": {"type": "integer"}, "colour": TEXT})
    versions = [crd["spec"]["versions"][0] | {"name": name, "storage": name == version} for name in ("v1", "v2")]
    sandbox.patch(crd, {"spec": {"versions": versions}})

    def is_stored_so() -> bool:
        sandbox.patch(widget(0), {})
        return f'"example.com/{version}"'.encode() in sandbox.etcd.values("/registry/example.com/widgets/")[0][:40]

    wait_for(is_stored_so, "the new storage version")


if __name__ == "__main__":
    main()
