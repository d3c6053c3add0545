import json
import os
from itertools import count

import pytest

from gpusteward_render.documents import dump_yaml
from gpusteward_sandbox.tools import tool
from tests.support.cli import gpusteward


class Workspace:
    """Runs the commands with Helm and no cluster, unless one is given. A side that is no path is written to a file."""

    def __init__(self, folder):
        self.folder, self._serial = folder, count()

    def file(self, content):
        if isinstance(content, os.PathLike):
            return content
        path = self.folder / f"{next(self._serial)}.yaml"
        text = (
            content
            if isinstance(content, str | bytes)
            else dump_yaml(*(content if isinstance(content, list) else [content]))
        )
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def run(self, *args, **options):
        return gpusteward(*args, env={"PATH": str(tool("helm4").parent)}, **options)

    def diff(self, old, new, *flags, **options):
        return self.run("diff", self.file(old), self.file(new), *flags, **options)

    def report(self, old, new, *flags, **options):
        result = self.diff(old, new, "-o", "json", *flags, **options)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def snapshot(self, values, name="snapshot", *flags):
        result = self.run("snapshot", "-f", self.file(values), self.folder / name, *flags)
        assert result.exit_code == 0, result.output
        return self.folder / name


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)
