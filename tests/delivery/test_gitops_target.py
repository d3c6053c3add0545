import subprocess
import sys

import pytest

from gpusteward_render.charts import CHECKOUT


@pytest.mark.parametrize(("args", "exit_code"), [([], 0), (["--required"], 1)])
def test_a_machine_that_cannot_host_argo_cd_says_why(args, exit_code, tmp_path):
    bare_machine = {"PATH": str(tmp_path), "PYTHONPATH": str(CHECKOUT / "ci")}
    result = subprocess.run([sys.executable, "-m", "gitops", *args], env=bare_machine, capture_output=True, text=True)
    assert result.returncode == exit_code
    assert "cannot host Argo CD: it needs Linux, with setpriv and unshare" in result.stdout + result.stderr
