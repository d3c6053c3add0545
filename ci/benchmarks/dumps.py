"""Every command that reads a dump, on one of the usual size and on one ten times as large."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import measured, report
from benchmarks.realistic import realistic_node, workload_pod
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.api.base import API_VERSION

USUAL = 200


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, content in (
            ("old", _policy("580.1")),
            ("new", _policy("590.2")),
            *((n, list(objects(n))) for n in (USUAL, 10 * USUAL)),
        ):
            (folder / f"{file}.json").write_text(json.dumps(content))
        old, new = str(folder / "old.json"), str(folder / "new.json")
        commands = (["why", "-A"], ["plan"], ["capacity"], ["diff", old, new], ["rollout", "plan", "-f", new])
        print(f"\n{10 * USUAL} nodes against {USUAL}, each with 4 pods, a stuck pod, its Event and a WorkloadRun")
        for command in commands:
            small, large = (
                measured(sys.executable, "-m", "gpusteward", *command, "-f", str(folder / f"{n}.json"))
                for n in (USUAL, 10 * USUAL)
            )
            assert large.lines, f"{command} has printed nothing"
            report(
                command[0],
                f"{large.seconds / small.seconds:.1f} x the time ({large.seconds:.1f} s, {large.mib:.0f} MiB)",
            )


def objects(nodes: int) -> Iterator[Obj]:
    yield _policy("580.1")
    for number in range(nodes):
        yield realistic_node(number, images=5, gpus=8)
        yield from (workload_pod(number * 10 + index, f"gpu-{number:05}", gpus=2) for index in range(4))
        yield (stuck := workload_pod(number * 10 + 4, None, gpus=8))
        metadata = {"name": f"n{number}", "namespace": stuck["metadata"]["namespace"]}
        about = {"kind": "Pod", "name": stuck["metadata"]["name"], "uid": stuck["metadata"]["uid"]}
        yield {"apiVersion": "v1", "kind": "Event", "metadata": metadata, "involvedObject": about, "type": "Warning"}
        template = {"spec": merged(stuck["spec"], {"restartPolicy": "Never"})}
        yield {
            "apiVersion": API_VERSION,
            "kind": "WorkloadRun",
            "metadata": metadata,
            "spec": {"jobTemplate": {"spec": {"template": template}}},
        }


def _policy(version: str) -> Obj:
    spec = {"driver": {"version": version, "upgradePolicy": {"autoUpgrade": True, "maxParallelUpgrades": 20}}}
    return {"apiVersion": API_VERSION, "kind": "ClusterPolicy", "metadata": {"name": "default"}, "spec": spec}


if __name__ == "__main__":
    main()
