import shlex
import subprocess
from pathlib import Path
from typing import Any

from gpusteward.runtime.errors import Problem


def run(*command: str | Path, **options: Any) -> str:
    """Returns what a program printed. If the program fails, raises Problem with the end of its output."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    result = subprocess.run(command, text=True, **options)
    if result.returncode:
        raise Problem(
            f"{shlex.join(map(str, command))} failed:\n{(result.stdout or '')[-3000:]}{result.stderr[-3000:]}"
        )
    return str(result.stdout or "")
