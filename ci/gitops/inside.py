"""What runs in the namespaces: one registry, and the tests."""

import subprocess
import sys
import tempfile
from pathlib import Path

from gitops import isolation, registry

TESTS = Path(__file__).parent / "tests"


def main(registry_program: str, *pytest_args: str) -> int:
    isolation.raise_loopback()
    authority = registry.start(Path(registry_program), Path(tempfile.mkdtemp(prefix="registry-")))
    # Each test has a cluster of its own, and mostly waits for it.
    options = [f"--registry-ca={authority}", "--numprocesses=3", "--dist=worksteal", "-p", "no:cacheprovider", "-v"]
    return subprocess.call([sys.executable, "-m", "pytest", str(TESTS), *options, "-m", "not exhaustive", *pytest_args])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
