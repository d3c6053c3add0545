"""Text from labels, Events and resources reaches the terminal as text: never as a control code, never as markup."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cli.samples import fleet
from tests.support.cli import gpusteward
from tests.support.objects import resource

# A colour, a window title, a C1 sequence, a backspace, a change of direction, and rich's markup.
HOSTILE = "<\x1b[31m|\x1b]0;title\x07|\x9b2J|\x08|\u202e|[bold]x[/red]:fire:>"
SPELT_OUT = r"<\x1b[31m|\x1b]0;title\x07|\x9b2J|\x08|\u202e|[bold]x[/red]:fire:>"


def in_event(objects, text):
    objects["Event"]["message"] = text


def in_label(objects, text):
    objects["Node"]["metadata"]["labels"]["nvidia.com/gpu-operator.resource-allocation.mode"] = text


def in_name(objects, text):
    objects["Node"]["metadata"]["name"] = text


def in_refusal(objects, text):
    objects["Node"]["status"]["capacity"][text] = []


CASES = pytest.mark.parametrize(
    ("command", "place"),
    [("plan", in_event), ("plan", in_label), ("plan", in_name), ("plan", in_refusal), ("why -A", in_event)],
)


def dump_with(place, text):
    objects = {obj["kind"]: obj for obj in fleet()}
    place(objects, text)
    return json.dumps(list(objects.values()))


def on_a_terminal(*args):
    """All that a terminal gets, from both streams. Elsewhere, click would strip colours for us."""
    ours, theirs = pty.openpty()
    received = b""
    with subprocess.Popen([sys.executable, "-m", "gpusteward", *args], stdout=theirs, stderr=theirs):
        os.close(theirs)
        # Linux reports the end of a terminal's output as an error.
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                received += chunk
    os.close(ours)
    return received.decode().replace("\r\n", "\n")


def is_plain(output):
    return output.replace("\n", "").isprintable()


@CASES
def test_control_codes_are_spelt_out_and_markup_is_left_alone(command, place, tmp_path):
    (tmp_path / "dump").write_text(dump_with(place, HOSTILE))
    output = on_a_terminal(*command.split(), "-f", tmp_path / "dump")
    assert is_plain(output)
    assert SPELT_OUT in output


@CASES
@given(text=st.text(st.characters(exclude_categories=())), output=st.sampled_from(["table", "json", "yaml"]))
@settings(max_examples=10)
def test_no_text_gives_a_control_code_in_any_format(command, place, text, output):
    result = gpusteward(*command.split(), "-o", output, "-f", "-", stdin=dump_with(place, f"<{text}>"))
    assert is_plain(result.output)


def test_the_list_of_faults_spells_out_control_codes(cluster):
    event = {"id": "evt", "nodeName": "gpu-1", "reason": "xid-48", "state": "failed", "stateMessage": HOSTILE}
    times = dict.fromkeys(("detectedAt", "lastUpdated"), "2026-01-05T09:00:00Z")
    plan = cluster.create(resource("GPURecoveryPlan", "plan", {"vendor": "nvidia"}))
    cluster.patch(plan, {"status": {"events": [event | times]}}, "status")
    output = on_a_terminal("recovery", "list", "--kubeconfig", cluster.kubeconfig)
    assert is_plain(output)
    assert SPELT_OUT in output
