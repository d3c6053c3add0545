import json
import subprocess
import sys

from gpusteward_render.charts import CHECKOUT
from tests.support import schedule

TESTS = """
import pytest

@pytest.fixture
def bare(): pass

def test_removes_the_crds(bare): pass

def test_quick(): pass

@pytest.mark.slow
def test_slow(): pass
"""


def test_the_longest_file_of_the_selected_tests_starts_first_and_times_are_saved(tmp_path):
    for name in ("a", "b"):
        (tmp_path / f"test_{name}.py").write_text(TESTS)
    recorded = {"test_a.py": 2, "test_a.py (slow)": 1, "test_b.py": 1, "test_b.py (slow)": 9}
    (tmp_path / "durations.json").write_text(json.dumps(recorded))
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins" / "schedule.py").write_text((CHECKOUT / schedule.__file__).read_text())

    def run(*args):
        command = [sys.executable, "-m", "pytest", "-p", "schedule", "-v", *args]
        env = {"PYTHONPATH": str(tmp_path / "plugins"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        output = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=True).stdout
        return [line.split()[0] for line in output.splitlines() if "PASSED" in line]

    assert run("-m", "not slow")[:2] == ["test_a.py::test_quick", "test_a.py::test_removes_the_crds"]
    assert run("--save-durations=build/saved.json")[0] == "test_b.py::test_quick"
    assert json.loads((tmp_path / "build" / "saved.json").read_text()).keys() == recorded.keys()
