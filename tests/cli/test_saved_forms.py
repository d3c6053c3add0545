"""However the same objects were saved, the result is the same."""

import json
from functools import cache

import pytest

from gpusteward_render.documents import dump_yaml, parse_documents
from tests.cli.samples import FLEET, capped, fleet
from tests.support.cli import gpusteward

YAML = FLEET.read_text(encoding="utf-8")
LIST = {"apiVersion": "v1", "kind": "List", "items": fleet(), "metadata": {"resourceVersion": ""}}
JSON = json.dumps(LIST, indent=4, ensure_ascii=False) + "\n"
JSON_OBJECTS = "".join(json.dumps(obj, indent=4, ensure_ascii=False) + "\n" for obj in fleet())


def as_the_api_server_lists(obj):
    item = {field: value for field, value in obj.items() if field not in ("apiVersion", "kind")}
    return {"apiVersion": obj["apiVersion"], "kind": f"{obj['kind']}List", "items": [item]}


LAYOUTS = {
    "YAML documents": YAML,
    "YAML List": dump_yaml(LIST),
    "empty documents": "---\n---\n# nothing\n---\n" + YAML.replace("\n---\n", "\n---\nnull\n---\n") + "...\n---\n",
    "JSON List": JSON,
    "JSON in ASCII": json.dumps(LIST),
    "JSON with tabs": json.dumps(LIST, indent="\t"),
    "JSON array": json.dumps(fleet()),
    "JSON objects in a row": JSON_OBJECTS,
    "JSON lines": "\n".join(map(json.dumps, fleet())),
    "JSON documents": "\n---\n".join(json.dumps(obj, ensure_ascii=False) for obj in fleet()),
    "typed lists": "".join(json.dumps(as_the_api_server_lists(obj)) for obj in fleet()),
    "an empty List first": json.dumps(LIST | {"items": []}) + JSON,
    "no namespaces": dump_yaml(LIST).replace("    namespace: default\n", ""),
    "a namespace on everything": dump_yaml(
        *(o | {"metadata": {"namespace": "default"} | o["metadata"]} for o in fleet())
    ),
    "the same twice": JSON + JSON,
}
SAVERS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "a BOM": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "big-endian UTF-16": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no last line break": lambda text: text.rstrip("\n").encode(),
}
FORMS = {name: text.encode() for name, text in LAYOUTS.items()} | {
    f"{layout}, {saver}": save(LAYOUTS[layout])
    for layout in ("YAML documents", "JSON List", "JSON objects in a row")
    for saver, save in SAVERS.items()
}
FORMS["JSON files with BOMs, joined"] = b"".join(json.dumps(obj).encode("utf-8-sig") for obj in fleet())
COMMANDS = {"plan": ("plan", "-o", "json"), "render": ("render", "-o", "json")}


@cache
def expected(command):
    result = gpusteward(*COMMANDS[command], "-f", FLEET)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_the_sample_is_read_correctly():
    [node] = json.loads(expected("plan"))["nodes"]
    assert node["labels"]["nvidia.com/gpu.deploy.driver"] == "true"
    assert node["annotations"]["nvidia.com/note"] == "Größe 😀"
    assert node["annotations"]["nvidia.com/address"] == "0000:03:00.0"


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_result(command, form):
    result = gpusteward(*COMMANDS[command], "-f", "-", stdin=FORMS[form])
    assert (result.exit_code, result.stdout) == (0, expected(command)), result.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_a_file_from_powershell_is_read_within_the_caps(command, tmp_path):
    (tmp_path / "dump.json").write_bytes(FORMS["JSON objects in a row, PowerShell"])
    result = capped(*COMMANDS[command], "-f", tmp_path / "dump.json")
    assert (result.returncode, result.stdout) == (0, expected(command)), result.stderr


def test_a_version_that_looks_like_a_number_is_rendered_as_typed():
    assert '"image": "example.invalid/tune:1.10"' in expected("render")


def test_anchors_and_merge_keys_are_expanded():
    text = "a: &a {x: 1, k: 1}\nb: &b {x: 2, z: 2}\nc: {k: 3, <<: [*a, *b]}\nd: {'<<': *a}"
    [document] = parse_documents(text, "text")
    assert document["c"] == {"x": 1, "k": 3, "z": 2}
    assert document["d"] == {"<<": {"x": 1, "k": 1}}
