"""Any text comes back from a manifest as the same text, whoever reads it."""

import json
import subprocess

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gpusteward_render.dialect import meaning_of
from gpusteward_render.documents import dump_yaml, parse_documents
from gpusteward_render.manifests import environment
from gpusteward_sandbox.tools import tool

NUMBER_LIKE = st.from_regex(r"[-+]?[0-9.][0-9_.:eExXoObBaf+-]{0,6}", fullmatch=True)
TRAPS = [
    *("y", "N", "on", "Off", "yes", "null", "~", "", "=", "<<", "---", "...", "- a", "? a", "a: b", "a #b", "*a", "&a"),
    *("!a", "%a", "@a", "|", ">", "'", '"', "\\", "{{ a }}", "{% a %}", "${a}", "$(a)", ".inf", ".NaN", "1e3", "1_0"),
    *("0o17", "017", "089", "0x_", "0b-1", "+_1", "1e_3", "._1", "1:30", "0000:03:00.0", "2026-01-05", "0x" + "f" * 20),
    *(
        " ",
        "\t",
        "\n",
        "\r",
        "\r\n",
        "\0",
        "\x1b",
        "\x7f",
        "\x85",
        "\xa0",
        "\u2028",
        "\u2029",
        "\ufeff",
        "\uffff",
        "😀",
    ),
]
PIECES = st.sampled_from(TRAPS) | st.text(max_size=5) | st.just("a long run of words " * 8)
TEXT = st.text() | NUMBER_LIKE | st.lists(PIECES, max_size=5).map("".join)


def through_tojson(document):
    return (
        environment()
        .from_string("{% for k, v in d.items() %}\n{{ k }}: {{ v | tojson }}\n{% endfor %}")
        .render(d=document)
    )


def read_by_kubectl(text, folder):
    command = [tool("kubectl"), "patch", "--local", "--type=merge", "--patch={}", "--filename=-", "--output=json"]
    return json.loads(output_of(command, text, folder))


def read_by(helm):
    def read(text, folder):
        (folder / "templates").mkdir(exist_ok=True)
        (folder / "Chart.yaml").write_text("apiVersion: v2\nname: echo\nversion: 1.0.0\n")
        (folder / "templates" / "echo.yaml").write_text("hex: x{{ toJson .Values | printf `%x` }}")
        printed = output_of([tool(helm), "template", folder, "--values=-"], text, folder)
        return json.loads(bytes.fromhex(yaml.safe_load(printed)["hex"][1:]))

    return read


def output_of(command, text, folder):
    result = subprocess.run(command, input=text.encode(), capture_output=True, env={"HOME": str(folder)})
    assert result.returncode == 0, result.stderr
    return result.stdout


HEAD = {"apiVersion": "example.com/v1", "kind": "Texts", "metadata": {"name": "texts"}}
WRITERS = pytest.mark.parametrize("write", [dump_yaml, through_tojson])
READERS = pytest.mark.parametrize(
    "read", [read_by_kubectl, read_by("helm3"), read_by("helm4")], ids=["kubectl", "helm3", "helm4"]
)


@WRITERS
@given(text=TEXT)
@settings(max_examples=150)
def test_we_read_back_what_we_wrote(write, text):
    document = {"value": text, "nested": [{text: [text]}]}
    assert parse_documents(write(document), "text") == [document]


@WRITERS
@READERS
@given(texts=st.lists(TEXT, min_size=40, max_size=40))
@example(texts=TRAPS)
@example(texts=[a + b + c for a in TRAPS for b in ("\n", "\n ", "") for c in TRAPS[::7]])
@settings(max_examples=4)
def test_helm_and_kubectl_read_back_what_we_wrote(write, read, texts, tmp_path):
    document = HEAD | {"texts": texts, "keyed": [{text: "value"} for text in texts]}
    assert read(write(document), tmp_path) == document


@given(words=st.lists(NUMBER_LIKE.filter(lambda word: not word.endswith(":")), min_size=100, max_size=100))
@example(words=["y", "No", "ON", "oN", "~", "NULL", "1:30", "0000:03:00.0", "017", "089", "0o17", "1e3", "1_0", "0x_"])
@example(words=["2026-01-05", "2026-01-05T09:00:00Z", "=", "1e999", "0x" + "f" * 20, "580.65.06", "24.04", ".5", "5."])
@settings(max_examples=5)
def test_an_unquoted_word_means_to_us_what_it_means_to_kubectl(words, tmp_path):
    text = dump_yaml(HEAD) + "words:\n" + "".join(f"- {word}\n" for word in words)
    assert [meaning_of(word) for word in words] == read_by_kubectl(text, tmp_path)["words"]
