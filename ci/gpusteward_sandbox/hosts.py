"""A folder that stands for a machine's root, as far as the agent reads it. The real kernel's log is never touched."""

import json
import uuid
from pathlib import Path

from gpusteward.runtime.kube.objects import Obj

_STAND_IN = """import sys
if any(word.endswith(".nvidia.nvml") for word in sys.orig_argv):
    from pathlib import Path
    from gpusteward_sandbox.fake_nvml import install
    install(Path(sys.orig_argv[-1]) / "nvml.json")
"""


class Host:
    def __init__(self, root: Path) -> None:
        self.root = root
        # With this as its PYTHONPATH, a process's children ask `nvml.json` in the place of NVML.
        self.python_path = str(root / "python")
        self._kmsg = root / "dev/kmsg"
        if not self._kmsg.exists():
            self.write("python/sitecustomize.py", _STAND_IN)
            self.boot()

    def boot(self) -> None:
        self.write("proc/sys/kernel/random/boot_id", f"{uuid.uuid4()}\n")
        self.write("dev/kmsg", "")

    def log(self, message: str, priority: int = 4) -> None:
        sequence = self._kmsg.read_bytes().count(b"\n")
        with self._kmsg.open("a") as kmsg:
            kmsg.write(f"{priority},{sequence},1000,-;{message}\n")

    def has_gpus(self, *gpus: Obj) -> None:
        """Gives the host these GPUs and a loaded driver. `fake_nvml` lists the fields of a GPU."""
        self.write("sys/module/nvidia/refcnt", "0")
        self.write("nvml.json", json.dumps(gpus))

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)
