"""Input that cannot be used gets one line that names the cause, and exit status 2."""

import json
from pathlib import Path

import pytest

from gpusteward_render.dialect import MAX_DEPTH
from gpusteward_render.documents import MAX_BYTES, dump_yaml
from gpusteward_sandbox.fleet import gpu_node
from tests.cli.samples import capped
from tests.support.cli import gpusteward

NODE = "apiVersion: v1\nkind: Node\nmetadata:\n  name: n1\n"
NODE_JSON = '{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}, "more": %s}'
TOO_DEEP = "nested more than 100 levels deep"
TOO_MANY = "aliases expand to more than 1,000,000 values"


def nested(depth, core=""):
    return "[" * depth + core + "]" * depth


def chain(first, link, length):
    """Anchors of which each holds the one before."""
    return NODE + f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} {link(f'*a{n}')}\n" for n in range(length))


BOMBS = {
    "aliases of lists": (chain("[lol]", lambda alias: f"[{', '.join([alias] * 9)}]", 30), TOO_MANY),
    "merged aliases": (chain("{k: v}", lambda alias: f"{{<<: [{', '.join([alias] * 9)}]}}", 30), TOO_MANY),
    "aliases of a long text": (chain("x" * 10**6, lambda alias: f"[{', '.join([alias] * 9999)}]", 1), TOO_MANY),
    "depth behind aliases": (chain("[]", lambda alias: nested(90, alias), 50), TOO_DEEP),
    "deep YAML": (f"{NODE}more: {nested(10**6)}", TOO_DEEP),
    "deep YAML blocks": (f"{NODE}more:\n{'- ' * 10**6}x", TOO_DEEP),
    "deep JSON": (NODE_JSON % nested(10**6), TOO_DEEP),
    "JSON too deep only for us": (NODE_JSON % nested(900), TOO_DEEP),
}
MISTAKES = {
    "an alias of itself": (NODE + "more: &a [*a]", "line 5: an alias has no finished anchor"),
    "two outputs with no separator": (NODE + NODE, "line 5: key 'apiVersion' is given twice; is a `---` missing"),
    "a JSON key twice": (NODE_JSON % '1, "more": 2', "key 'more' is given twice"),
    "JSON cut short": (NODE_JSON % 1 + '\n{\n"apiVersion": "v', "line 3: Unterminated string"),
    "a warning after JSON": (NODE_JSON % 1 + "\nWarning: this is deprecated\n", "line 2: Expecting an object"),
    "a tab": (NODE.replace("  ", "\t"), "line 4: YAML cannot indent with a tab"),
    "a Helm template": (NODE + "  uid: {{ .Values.uid }}", "line 5: a key must be text; is this a template"),
    "a Python tag": (NODE + "more: !!python/name:len", "line 5: the tag !!python/name:len is not supported"),
    "a binary tag": (NODE + "more: !!binary aGk=", "line 5: the tag !!binary is not supported"),
    "a merged scalar": (NODE + "<<: 1", "line 5: << takes a map"),
    "an unquoted label": (NODE + "  labels: {gpu: true}", "Node n1: metadata.labels[gpu] must be a string, not true"),
    "kubectl's table": ("NAME   STATUS\nn1     Ready\n", "item 1 is not a Kubernetes object"),
    "another chart's values": ("ingress:\n  class: nginx\n", "item 1 is not a Kubernetes object"),
    "a misspelt kind": ("apiVersion: gpusteward.dev/v1alpha1\nkind: Policy\nmetadata: {name: p}", "no kind Policy"),
    "a kind in the plural": (NODE.replace("Node", "Nodes"), "the kind is spelt Node, not 'Nodes'"),
    "a kind with a space": (NODE.replace("Node", '"Node "'), "the kind is spelt Node, not 'Node '"),
    "a kind in lower case": (NODE.replace("Node", "node"), "the kind is spelt Node"),
    "a version that we lack": (
        "apiVersion: gpusteward.dev/v1\nkind: ClusterPolicy\nmetadata: {name: p}",
        "gpusteward.dev/v1 has no kind ClusterPolicy; gpusteward.dev/v1alpha1 has",
    ),
    "a failed export": ("", "standard input is empty"),
    "a Markdown fence": (f"```yaml\n{NODE}```", "line 1: YAML cannot indent with a tab, or start a value with `"),
    "Latin-1": ((NODE + "# Größe").encode("latin-1"), "byte 52 is not UTF-8 text"),
    "a NUL": (NODE + "\0", "control characters are not allowed"),
}


def assert_refused(code, stdout, stderr, cause):
    assert (code, stdout) == (2, ""), stderr
    [line] = stderr.splitlines()
    assert line.startswith("Error: ") and cause in line and len(line) < 400


@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused_within_the_caps(name, tmp_path):
    text, cause = BOMBS[name]
    (tmp_path / "bomb").write_text(text)
    result = capped("plan", "-f", tmp_path / "bomb")
    assert_refused(result.returncode, result.stdout, result.stderr, cause)


def test_a_file_past_the_size_limit_is_refused_within_the_caps(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    result = capped("plan", "-f", tmp_path / "huge")
    assert_refused(result.returncode, result.stdout, result.stderr, "larger than the limit of 256 MiB")


def test_endless_input_is_refused_within_the_caps():
    with Path("/dev/zero").open("rb") as endless:
        result = capped("plan", "-f", "-", stdin=endless)
    assert_refused(result.returncode, result.stdout, result.stderr, "larger than the limit of 256 MiB")


@pytest.mark.slow
def test_input_that_outgrows_memory_is_refused(tmp_path):
    (tmp_path / "wide").write_text("[" + '"ab",' * 20_000_000 + "1]")
    result = capped("plan", "-f", tmp_path / "wide")
    assert_refused(result.returncode, result.stdout, result.stderr, "does not fit in memory")


@pytest.mark.slow
def test_a_yaml_dump_of_a_large_fleet_is_read_within_the_caps(tmp_path):
    one = dump_yaml(gpu_node("NAME", {f"example.com/feature-{number}": "true" for number in range(100)}))
    (tmp_path / "fleet").write_text("---\n".join(one.replace("NAME", f"n{number}") for number in range(5000)))
    result = capped("plan", "labeling", "-o", "json", "-f", tmp_path / "fleet")
    assert result.returncode == 0, result.stderr
    assert len(json.loads(result.stdout)["nodes"]) == 5000


@pytest.mark.parametrize("command", ["plan", "render", "why"])
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named(command, name):
    text, cause = MISTAKES[name]
    result = gpusteward(command, "-f", "-", stdin=text)
    assert_refused(result.exit_code, result.stdout, result.stderr, cause)


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file or directory"), (".", "Is a directory")])
def test_an_unreadable_path_is_named(name, cause, tmp_path):
    result = gpusteward("plan", "-f", tmp_path / name)
    assert_refused(result.exit_code, result.stdout, result.stderr, f"{tmp_path / name}: {cause}")


def test_standard_input_can_be_read_only_once():
    result = gpusteward("plan", "-f", "-", "-f", "-", stdin=NODE)
    assert_refused(result.exit_code, result.stdout, result.stderr, "standard input is empty")


@pytest.mark.parametrize("layout", [NODE + "more: %s", NODE_JSON])
def test_the_depth_limit_is_exact(layout):
    assert gpusteward("plan", "-f", "-", stdin=layout % nested(MAX_DEPTH - 1)).exit_code == 0
    assert TOO_DEEP in gpusteward("plan", "-f", "-", stdin=layout % nested(MAX_DEPTH)).stderr
