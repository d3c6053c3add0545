"""The ```yaml blocks of the README and the manual."""

import re
import textwrap

import pytest

from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import NAMESPACE
from gpusteward_render.api.base import GROUP
from gpusteward_render.api.registry import definitions
from gpusteward_render.charts import CHECKOUT
from gpusteward_render.documents import parse_documents
from tests.support.charts import template


def yaml_blocks():
    for page in (CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))):
        text = page.read_text("utf-8")
        for block in re.finditer(r"^ *```ya?ml\n(.*?)^ *```$", text, re.MULTILINE | re.DOTALL):
            line = text[: block.start()].count("\n") + 1
            yield f"{page.relative_to(CHECKOUT)}:{line}", textwrap.dedent(block[1])


BLOCKS = dict(yaml_blocks())


def is_whole_resource(document):
    return isinstance(document, dict) and document.get("apiVersion", "").startswith(GROUP) and "metadata" in document


def test_every_resource_passes_a_strict_dry_run(cluster):
    documents = [(where, document) for where, text in BLOCKS.items() for document in parse_documents(text, where)]
    resources = [(where, document) for where, document in documents if is_whole_resource(document)]
    assert resources
    refused = []
    for where, obj in resources:
        definition = definitions()[obj["kind"]]
        definition.spec.from_input(obj.get("spec"), f"{where}: spec")
        if definition.namespaced and not cluster.get(NAMESPACE, obj["metadata"].setdefault("namespace", "default")):
            cluster.create_namespace(obj["metadata"]["namespace"])
        try:
            cluster.client.apply(obj, dry_run=True)
        except ApiError as error:
            refused.append(f"{where}: {error}")
    assert refused == []


@pytest.mark.parametrize("where", [where for where, text in BLOCKS.items() if text.startswith("# values.yaml")])
def test_the_main_chart_takes_the_values(where):
    (values,) = parse_documents(BLOCKS[where], where)
    for obj in template(values):
        if is_whole_resource(obj):
            definitions()[obj["kind"]].spec.from_input(obj["spec"])


def anchors_in(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in (*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_in(target)):
                broken.append(f"{page.relative_to(CHECKOUT)}: {path}#{anchor}")
    assert broken == []
