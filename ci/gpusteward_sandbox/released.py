"""The releases so far, from git history: their charts, and their code for the pods of their images."""

import io
import os
import subprocess
import tarfile
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from gpusteward.runtime.errors import Problem
from gpusteward_render.charts import CHECKOUT
from gpusteward_sandbox.tools import cache_folder

# Oldest first.
COMMITS = {
    "0.1.0": "9e0081589b6b7000da038ac4e8821b493e2c4fbe",
    "0.2.0": "8b135ceadb508babbb75f535abccc5c74761caa6",
}
# The last release.
VERSION = list(COMMITS)[-1]


@cache
def released_tree(version: str = VERSION) -> Path:
    """The folder with the files of a release. Raises Problem if the checkout lacks the release's commit."""
    tree = cache_folder() / f"released-{COMMITS[version]}"
    if not tree.exists():
        archive = subprocess.run(["git", "-C", CHECKOUT, "archive", COMMITS[version]], capture_output=True)
        if archive.returncode:
            raise Problem(f"this checkout lacks the commit of {version}: {archive.stderr.decode().strip()}")
        cache_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_folder()) as folder:
            with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
                files.extractall(Path(folder, "tree"), filter="data")
            # Another test process may have been quicker.
            with suppress(OSError):
                Path(folder, "tree").rename(tree)
    return tree


def python_path(tree: Path) -> str:
    """The PYTHONPATH with which `python -m gpusteward` runs the code in that tree."""
    return os.pathsep.join(str(tree / folder) for folder in ("hooks", "render"))
