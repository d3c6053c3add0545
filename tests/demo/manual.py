"""Runs the manual's ```console blocks, and compares what they print."""

import re
import subprocess

from gpusteward_render.charts import CHECKOUT

MARK = "<!-- on the demo cluster -->\n"


def blocks_of_task_pages():
    pattern = rf"{MARK}```console\n(.*?)^```$"
    # That page deletes a node, whose pods Kubernetes goes on counting for a minute.
    pages = sorted(CHECKOUT.glob("docs/*.md"), key=lambda page: (page.name == "rollouts.md", page))
    return [block for page in pages for block in re.findall(pattern, page.read_text("utf-8"), re.S | re.M)]


def blocks_of_the_tutorial():
    return re.findall(r"^```console\n(.*?)^```$", (CHECKOUT / "docs/tutorial.md").read_text("utf-8"), re.S | re.M)


def follow(blocks, environment, folder):
    assert blocks
    for step in (step for block in blocks for step in re.split(r"^\$ ", block, flags=re.M)[1:]):
        command, shown = re.fullmatch(r"(.*<<EOF\n(?s:.*?)\nEOF|(?:.*\\\n)*.*)\n((?s:.*))", step).groups()
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            env=environment | {"COLUMNS": "112"},
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert result.returncode == 0, f"{command}\n{result.stdout}"
        assert re.fullmatch(pattern_of(shown), " ".join(result.stdout.split())), f"{command}\n{result.stdout}"


def pattern_of(shown):
    """Spacing does not count, and … stands for any text."""
    return ".*".join(re.escape(part.strip()) for part in " ".join(shown.split()).split("…"))
