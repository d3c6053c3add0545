"""What a user's programs can name, as one line each: commands, flags, API fields, chart values and metrics."""

import json
import re

import click

from gpusteward.cli.main import main
from gpusteward_render.charts import CHECKOUT
from gpusteward_render.crds import our_crds
from tests.released.programs import crds_in
from tests.released.stored import FOLDER, HEADER

SORTS = ("command", "flag", "field", "value", "metric")

_CHARTS = {"gpusteward": "charts/gpusteward", "gpusteward-crds": "crds-chart"}
# The values that hold a whole spec. The fixture has its fields once, under the kind.
_SPECS = {
    "ClusterPolicy": "clusterPolicy.spec",
    "GPUCluster": "gpuCluster.spec",
    "NVIDIADriver": "drivers.*",
    "GPURecoveryPlan": "recoveryPlans.*",
    "NodeSetup": "nodeSetups.*",
}


def fixture_of(version):
    return FOLDER / version / "surface.txt"


def text_of(tree):
    within_specs = tuple(f"value gpusteward {path}." for path in _SPECS.values())
    values = (line for line in _values(tree) if not line.startswith(within_specs))
    lines = {*_documented_commands(tree), *_fields(crds_in(tree)), *values, *_metrics(tree)}
    return HEADER + "".join(f"{line}\n" for line in sorted(lines))


def released(version):
    lines = fixture_of(version).read_text().splitlines()[1:]
    within_specs = (
        f"value gpusteward {path}.{found[1]}"
        for kind, path in _SPECS.items()
        for line in lines
        if (found := re.fullmatch(rf"field \S+/{kind} spec\.(.+)", line))
    )
    return {*lines, *within_specs}


def todays():
    """Another test checks that the page of metrics lists those that are served."""
    root = click.Context(main, info_name="gpusteward")
    return {*_commands(root), *_fields(our_crds()), *_values(CHECKOUT), *_metrics(CHECKOUT)}


def _commands(context):
    path, command = context.command_path, context.command
    yield f"command {path}"
    for parameter in command.params:
        choices = getattr(parameter.type, "choices", ())
        if isinstance(parameter, click.Option):
            yield from _flags(path, [*parameter.opts, *parameter.secondary_opts], choices)
        else:
            yield from (f"command {path} = {choice}" for choice in choices)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from _commands(click.Context(command.get_command(context, name), context, name))


def _documented_commands(tree):
    page = (tree / "docs/reference/cli.md").read_text()
    _, *sections = re.split(r"^##+ (.+)$", page, flags=re.MULTILINE)
    sections = dict(zip(sections[::2], sections[1::2], strict=True))
    common = {names[-1]: (names, choices) for names, choices in _options(sections.pop("Common options"))}
    for path, text in sections.items():
        yield f"command {path}"
        if usage := re.search(rf"^`{path} \[([a-z|]+)\]", text, re.MULTILINE):
            yield from (f"command {path} = {choice}" for choice in usage[1].split("|"))
        shared = re.findall(r"`(--[-a-z]+)`", text.partition("[Common options]")[2])
        for names, choices in (*_options(text), *(common[name] for name in shared)):
            yield from _flags(path, names, choices)


def _options(text):
    for cell in re.findall(r"^\| `(-.+?)` \|", text, re.MULTILINE):
        choices = re.search(r" \[([-a-z\\|]+)\]$", cell)
        yield re.findall(r"(?:^|[,/] )(--?[-\w]+)", cell), choices[1].split("\\|") if choices else ()


def _flags(path, names, choices):
    for name in names:
        yield f"flag {path} {name}"
        yield from (f"flag {path} {name} = {choice}" for choice in choices if name.startswith("--"))


def _fields(crds):
    for crd in crds:
        for version in (version for version in crd["spec"]["versions"] if version["served"]):
            kind, schema = f"{version['name']}/{crd['spec']['names']['kind']}", version["schema"]["openAPIV3Schema"]
            for part in ("spec", "status"):
                yield from (f"field {kind} {line}" for line in _paths(schema["properties"][part], part))


def _values(tree):
    for chart, folder in _CHARTS.items():
        for name, schema in json.loads((tree / folder / "values.schema.json").read_text())["properties"].items():
            yield from (f"value {chart} {line}" for line in _paths(schema, name))


def _paths(schema, path):
    yield path
    yield from (f"{path} = {json.dumps(choice)}" for choice in schema.get("enum", ()) if choice is not None)
    for name, inner in schema.get("properties", {}).items():
        yield from _paths(inner, f"{path}.{name}")
    for inner in schema.get("anyOf", ()):
        yield from _paths(inner, path)
    members = [("[]", schema.get("items")), (".*", schema.get("additionalProperties"))]
    for step, inner in (*members, *((".*", inner) for inner in schema.get("patternProperties", {}).values())):
        if isinstance(inner, dict):
            yield from (line for line in _paths(inner, path + step) if line != path + step)


def _metrics(tree):
    page = (tree / "docs/reference/metrics.md").read_text()
    for name, labels in re.findall(r"^\| `(gpusteward_\w+)` \|(.*?)\|", page, re.MULTILINE):
        yield f"metric {name}"
        yield from (f"metric {name} {label}" for label in re.findall(r"`(\w+)`", labels))
