"""The `helm` program on the user's PATH, version 3 or 4."""

import base64
import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from semver import Version

from gpusteward.lifecycle.helm.state import ReleaseId
from gpusteward.lifecycle.helm.values import ValuePath, spelled
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.connection import Connection
from gpusteward_render.documents import Obj, parse_documents, read_bytes
from gpusteward_render.errors import InputError

_OLDEST = Version(3, 14)
_LOOK_SECONDS = 2
_STOP_SECONDS = 20
# Helm reads JSON as YAML, which refuses or changes these unless they are escaped, and refuses an escaped emoji.
_NOT_FOR_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class HelmFailed(Problem):
    """Helm exited with an error. The message is Helm's own."""


@dataclass(frozen=True)
class Helm:
    """Runs Helm. With no `connection`, use it only for commands that need no cluster."""

    connection: Connection | None = None

    def run(self, *args: str | Path, seconds: int | None = None, unless: Callable[[], str] | None = None) -> str:
        """Returns Helm's output. `unless` is called every few seconds: if it returns a reason, Helm is stopped."""
        program = shutil.which("helm")
        if not program:
            raise Problem(
                f"this needs helm {_OLDEST} or later, and there is none on PATH; see https://helm.sh/docs/intro/install/"
            )
        ours = self.connection
        access = {"--kubeconfig": ours.kubeconfig, "--kube-context": ours.context} if ours else {}
        on_terminal = ours is not None and ours.needs_terminal
        # HELM_KUBE* would send Helm to another cluster, or as another user. Rendering needs no storage driver.
        hidden = ("HELM_KUBE", "HELM_DRIVER") if args[0] in ("template", "version", "pull", "show") else ("HELM_KUBE",)
        with subprocess.Popen(
            [program, *(f"{flag}={value}" for flag, value in access.items() if value), *args],
            env={name: value for name, value in os.environ.items() if not name.startswith(hidden)},
            stdin=None if on_terminal else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if on_terminal else subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process:
            try:
                printed, errors = _watched(process, unless) if unless else process.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                process.kill()
                raise HelmFailed(f"helm {args[0]} had no answer in {seconds} s") from None
            except BaseException:
                _stop(process)
                raise
        if process.returncode:
            # Warnings come first, and a hint to use --debug last.
            error = (errors or "").split("Error: ", 1)[-1].partition("\nUse --debug")[0]
            raise HelmFailed(" ".join(error.split()) or f"helm exited with status {process.returncode}")
        return printed

    def require_recent(self) -> None:
        """Raises Problem unless Helm has `upgrade --labels` and `--reset-then-reuse-values`."""
        found = self.run("version", "--template={{.Version}}").strip().removeprefix("v")
        if Version.parse(found, optional_minor_and_patch=True) < _OLDEST:
            raise Problem(f"this needs helm {_OLDEST} or later, and the one on PATH is {found}")

    def template(self, release: ReleaseId, chart: Path, *flags: str) -> str:
        try:
            return self.run("template", release.name, chart.resolve(), f"--namespace={release.namespace}", *flags)
        except HelmFailed as error:
            raise InputError(f"helm cannot render {chart}: {error}") from error

    def merged_values(self, flags: Sequence[str]) -> Obj:
        """The values that `-f` and `--set` flags give. Helm merges them, by rendering a chart that prints them."""
        with TemporaryDirectory(prefix="gpusteward-values-") as folder:
            Path(folder, "Chart.yaml").write_text("{apiVersion: v2, name: values, version: 0.0.0}", encoding="utf-8")
            Path(folder, "templates").mkdir()
            # Base64, since Helm parses what it has rendered and would fail on a control character.
            template = "values: {{ toJson .Values | b64enc }}"
            Path(folder, "templates", "values.yaml").write_text(template, encoding="utf-8")
            try:
                printed = self.run("template", folder, *flags)
            except HelmFailed as error:
                raise InputError(f"helm cannot read the values: {error}") from error
        return json.loads(base64.b64decode(printed.partition("\nvalues: ")[2])) or {}


def _watched(process: "subprocess.Popen[str]", unless: Callable[[], str]) -> tuple[str, str]:
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=_LOOK_SECONDS)
        if why := unless():
            raise HelmFailed(why)


def _stop(process: "subprocess.Popen[str]") -> None:
    """Sends SIGTERM first, so that Helm marks its release failed. SIGKILL would leave the release pending."""
    process.terminate()
    try:
        process.communicate(timeout=_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()


@contextmanager
def values_flags(files: Sequence[Path], assignments: Sequence[str]) -> Iterator[list[str]]:
    """Helm's flags for `-f` and `--set`. Files are copied, since Helm runs several times and a pipe reads only once."""
    with TemporaryDirectory(prefix="gpusteward-values-") as folder:
        flags = []
        for number, file in enumerate(files):
            data = read_bytes(file)
            if not all(isinstance(document, dict) for document in parse_documents(data, str(file))):
                raise InputError(f"{file} must hold a map of values")
            with suppress(ValueError):
                data = _json_for_helm(json.loads(data))
            (copy := Path(folder, f"{number}.yaml")).write_bytes(data)
            flags.append(f"--values={copy}")
        yield [*flags, *(f"--set={assignment}" for assignment in assignments)]


@contextmanager
def flags_for(values: Obj) -> Iterator[list[str]]:
    """Helm's flags for exactly these values."""
    with TemporaryDirectory(prefix="gpusteward-values-") as folder:
        (file := Path(folder, "values.json")).write_bytes(_json_for_helm(values))
        yield [f"--values={file}", *(f"--set={spelled(path)}={number}" for path, number in _big_integers(values))]


def _json_for_helm(values: Obj) -> bytes:
    text = _NOT_FOR_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(values, ensure_ascii=False))
    return text.encode(errors="replace")


def _big_integers(value: Any, path: ValuePath = ()) -> Iterator[tuple[ValuePath, int]]:
    """The integers that must go by `--set`, because Helm rounds the numbers in a values file to floats."""
    if isinstance(value, int) and abs(value) > 2**53 and -(2**63) <= value < 2**63:
        yield path, value
    elif isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _big_integers(item, (*path, step))
