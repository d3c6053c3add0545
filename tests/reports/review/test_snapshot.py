"""`gpusteward snapshot`."""

import shutil

import pytest

from gpusteward.reports.review.rendering import address
from gpusteward_render.documents import parse_objects, read_objects
from tests.support.charts import template

VALUES = {"crds": {"enabled": False}, "recoveryPlans": {"nv": {"vendor": "nvidia"}}}
SMALLER = {"crds": {"enabled": False}, "clusterPolicy": {"spec": {"gfd": {"enabled": False}}}}


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_has_what_helm_and_render_print_in_a_form_that_does_not_move(workspace):
    folder = workspace.snapshot(VALUES)
    rendered = parse_objects(workspace.run("render", "-f", workspace.file(VALUES)).stdout, "")
    written = [obj for path in folder.rglob("*.yaml") for obj in read_objects(path)]
    assert {address(obj): obj for obj in written} == {address(obj): obj for obj in (*template(VALUES), *rendered)}
    assert len(written) == len(contents(folder)) - 1
    assert contents(workspace.snapshot(dict(reversed(VALUES.items())), "again")) == contents(folder)
    assert workspace.diff(folder, VALUES).output == ""


def test_a_check_names_what_is_stale_and_a_refresh_spares_all_that_is_not_ours(workspace):
    folder = workspace.snapshot(VALUES, "snapshot", "--os=rhel:9.4")
    for path in folder.rglob("*.*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    gfd = folder / "operands" / "DaemonSet.gpusteward.gpu-feature-discovery.yaml"
    shutil.copy(gfd, gfd.with_stem("copy"))
    (folder / "README.md").write_text("Ours.")
    (folder / "chart" / "link.yaml").symlink_to(gfd)
    before = contents(folder)
    check = ("snapshot", folder, "--check", "--os=rhel:9.4", "-f")
    assert workspace.run(*check, workspace.file(VALUES)).exit_code == 0

    result = workspace.run(*check, workspace.file(SMALLER))
    assert (result.exit_code, contents(folder)) == (1, before)
    assert f"left over: operands/{gfd.name}\n" in result.stdout
    assert "outdated: chart/ClusterPolicy.cluster-policy.yaml\n" in result.stdout
    assert workspace.report(folder, SMALLER)["changes"] == workspace.report(VALUES, SMALLER)["changes"]

    workspace.snapshot(SMALLER, "snapshot", "--os=rhel:9.4")
    assert workspace.run(*check, workspace.file(SMALLER)).exit_code == 0
    assert not gfd.exists() and (folder / "chart" / "link.yaml").is_symlink()
    assert all(contents(folder)[name] == before[name] for name in ("README.md", "operands/copy.yaml"))


@pytest.mark.parametrize("name", ["chart/ClusterPolicy.cluster-policy.yaml", "snapshot.lock"])
def test_a_file_in_the_way_stops_it_before_any_write(workspace, name):
    (path := workspace.folder / "out" / name).parent.mkdir(parents=True)
    path.write_text("mine")
    result = workspace.run("snapshot", workspace.folder / "out")
    assert (result.exit_code, contents(workspace.folder / "out")) == (2, {name: b"mine"})


def test_no_value_of_a_secret_is_written_and_no_name_leaves_the_folder(workspace):
    metadata = {"name": "../../s", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}}
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": metadata,
        "data": {"a": "aHVudGVyMg=="},
        "stringData": {"b": "hunter2"},
    }
    written = contents(workspace.snapshot(secret))
    assert written.keys() == {"snapshot.lock", "chart/Secret..._.._s.yaml"}
    assert b"  a: (hidden)\n  b: (hidden)\n" in (text := b"".join(written.values()))
    assert b"hunter2" not in text and b"aHVudGVyMg" not in text
