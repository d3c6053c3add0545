import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import click
import pytest

from gpusteward_render import __version__
from gpusteward_render.charts import CHECKOUT, crds_chart, main_chart
from gpusteward_render.manifests import environment
from tests.support.charts import template_text

pytestmark = pytest.mark.slow

WHEEL = f"gpusteward-{__version__}-py3-none-any.whl"
PROBE = """
import json
from gpusteward_render import charts, manifests
paths = [charts.main_chart(), charts.crds_chart(), manifests.TEMPLATES]
print(json.dumps([*map(str, paths), manifests.environment().list_templates()]))
"""


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_dist_holds_one_version(dist):
    archives = {f"gpusteward-{__version__}.tgz": main_chart(), f"gpusteward-crds-{__version__}.tgz": crds_chart()}
    assert {path.name for path in dist.iterdir()} == {WHEEL, *archives}
    for archive, source in archives.items():
        assert template_text(chart=dist / archive) == template_text(chart=source)


def install(wheel, prefix):
    """The dependencies come from this environment. A path in a .pth file brings no editable install with it."""
    venv.create(prefix, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin" / "python"]
    run(*pip, "install", "--no-deps", "--no-index", wheel, cwd=prefix)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
    (packages / "dependencies.pth").write_text(str(Path(click.__file__).parents[1]))


def test_the_wheel_finds_its_charts_and_templates_outside_the_checkout(tmp_path):
    dist, prefix = tmp_path / "dist", tmp_path / "with a space"
    run("make", "--assume-old=setup", "dist", f"DIST={dist}", f"BIN={Path(sys.executable).parent}", cwd=CHECKOUT)
    assert_dist_holds_one_version(dist)
    install(dist / WHEEL, prefix)

    main, crds, folder, templates = json.loads(run(prefix / "bin" / "python", "-I", "-c", PROBE, cwd=tmp_path))
    assert all(Path(path).is_relative_to(prefix) for path in (main, crds, folder))
    assert contents(main) == contents(main_chart())
    assert contents(crds) == contents(crds_chart())
    assert templates == environment().list_templates()
    for program in ("gpusteward", "kubectl-gpusteward"):
        # The list of commands imports every one of them.
        assert "reconcile" in run(prefix / "bin" / program, "--help", cwd=tmp_path)
