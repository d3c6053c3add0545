"""`helm template`, with no cluster."""

import json
import subprocess
from functools import cache

from gpusteward_render.charts import main_chart
from gpusteward_render.documents import parse_objects
from gpusteward_sandbox.tools import tool
from tests.support.objects import NS


class HelmRefused(Exception):
    pass


def template_text(values=None, chart=None, release="gpusteward", namespace=NS, helm="helm4", flags=(), offline=False):
    """Renders as for a cluster, whose API has Jobs. With `offline`, renders as a plain `helm template` does."""
    flags = flags if offline else (*flags, "--api-versions=batch/v1/Job")
    return _template(json.dumps(values or {}), str(chart or main_chart()), release, namespace, helm, tuple(flags))


def template(values=None, **options):
    return parse_objects(template_text(values, **options), "helm template")


@cache
def _template(values, chart, release, namespace, helm, flags):
    command = [tool(helm), "template", release, chart, "-n", namespace, "-f", "-", "--kube-version=1.34.0", *flags]
    result = subprocess.run(command, input=values, capture_output=True, text=True)
    if result.returncode:
        raise HelmRefused(result.stderr)
    return result.stdout
