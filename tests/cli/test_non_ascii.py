import os
import resource as limits
import subprocess
import sys

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from gpusteward.cli.terminal import print_table
from gpusteward_render.documents import dump_yaml, parse_documents

WORDS = "Größe 訓練 🚀"


def test_yaml_keeps_text_readable_and_escapes_what_cannot_be_seen():
    assert dump_yaml({"a": WORDS, "b": "x\u202ey"}) == f'a: {WORDS}\nb: "x\\u202Ey"\n'


@given(st.text(st.sampled_from("é訓🚀 \n:#\x85\xa0\u2028\u202e\ufeff\x9b")))
def test_any_text_comes_back_from_yaml(text):
    written = dump_yaml({"a": text})
    assert parse_documents(written.encode(), "file") == [{"a": text}]
    assert written.replace("\n", "").isprintable()


def test_columns_line_up_after_wide_characters(capsys):
    print_table(("name", "x"), [(WORDS, "X"), ("plain", "X")])
    assert len({cell_len(line) for line in capsys.readouterr().out.splitlines()}) == 1


def test_output_is_utf_8_in_any_locale_and_a_small_file_needs_little_memory(tmp_path):
    node = "{apiVersion: v1, kind: Node, metadata: {name: a, labels: {site: 訓練}}, status: {capacity: {%s: '8'}}}"
    (tmp_path / "dump.yaml").write_text(node % "nvidia.com/gpu", encoding="utf-8")
    result = subprocess.run(
        [sys.executable, "-m", "gpusteward", "capacity", "--group-by=site", "-oyaml", "-f", tmp_path / "dump.yaml"],
        env=os.environ | {"PYTHONIOENCODING": "latin-1"},
        preexec_fn=lambda: limits.setrlimit(limits.RLIMIT_AS, (256 * 2**20, 256 * 2**20)),
        capture_output=True,
        encoding="utf-8",
    )
    assert "value: 訓練" in result.stdout, result.stderr
