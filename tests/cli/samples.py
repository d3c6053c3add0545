import resource
import subprocess
import sys
from pathlib import Path

from gpusteward_render.documents import read_objects

FLEET = Path(__file__).with_name("fleet.yaml")
MEMORY_CAP = 768 * 2**20
CPU_SECONDS_CAP = 30


def fleet():
    return read_objects(FLEET)


def capped(*args, stdin=None):
    """Runs the command in a process that the kernel stops at a cap. CPU time does not grow on a busy machine."""

    def set_caps():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_CAP, CPU_SECONDS_CAP))

    command = [sys.executable, "-m", "gpusteward", *map(str, args)]
    return subprocess.run(command, stdin=stdin, capture_output=True, text=True, preexec_fn=set_caps)
