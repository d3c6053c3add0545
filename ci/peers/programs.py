"""The neighbours' programs, which the project neither holds nor builds."""

import os
from pathlib import Path

import pytest

VARIABLE = "GPUSTEWARD_PEERS"


def peer_file(name: str) -> Path:
    """A file or folder in the peers' folder. Skips the test, with the reason, where it is absent."""
    if not (folder := os.environ.get(VARIABLE)):
        pytest.skip(f"{VARIABLE} is not set. It names the folder that holds {name}")
    path = Path(folder, name).resolve()
    if not path.exists():
        pytest.skip(f"the folder in {VARIABLE} has no {name}")
    return path
