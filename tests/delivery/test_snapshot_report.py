import copy
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from gpusteward.runtime.kube.patches import merged
from gpusteward_render.charts import CHECKOUT
from gpusteward_render.documents import dump_yaml
from snapshot_report.__main__ import main
from snapshot_report.snapshots import FOLDER, read_work_tree
from tests.manifests.case import rendered


def daemon_set(name="agent", image="agent:1", **pod):
    template = {"spec": {"containers": [{"name": "main", "image": image}], **pod}}
    return {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": name}, "spec": {"template": template}}


def config_map(name="notes", **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def role(*verbs):
    rules = [{"apiGroups": [""], "resources": ["secrets"], "verbs": list(verbs)}]
    return {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "z"}, "rules": rules}


class Repository:
    def git(self, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgSign=false"]
        subprocess.run(["git", *identity, *args], check=True, capture_output=True)

    def case(self, name, *objects, base=None, without=()):
        folder = Path(FOLDER, "chart", name)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for obj in objects:
            (folder / f"{obj['kind']}.{obj['metadata']['name']}.yaml").write_text(dump_yaml(obj))
        if base:
            (folder / "_base.yaml").write_text(dump_yaml({"sameAs": f"chart/{base}", "without": list(without)}))

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=Change")

    def run(self, base="main"):
        return CliRunner().invoke(main, ["--base", base, "--output", "build/report.md"], catch_exceptions=False)

    def report(self):
        assert self.run().exit_code == 0
        return Path("build/report.md").read_text()


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    repo = Repository()
    repo.git("init", "--initial-branch=main")
    return repo


def test_the_risks_come_first_and_the_worst_of_them_leads(repo):
    repo.case("default", config_map(a="1"), daemon_set(), role("get"))
    repo.commit()
    repo.case("default", config_map(a="2"), daemon_set(image="agent:2"), role("get", "delete"))
    report = repo.report()
    assert [line for line in report.splitlines() if line.startswith(("##", "- **", "Changed"))] == [
        "### Risks",
        "- **Wider RBAC**: `Role z` grants more: `delete on secrets`. In `chart/default`.",
        "- **Restarts pods**: `DaemonSet agent` gets a new pod template, and its pods restart. In `chart/default`.",
        "### Changes",
        *(f"Changed: `{name}`. In `chart/default`." for name in ("ConfigMap notes", "DaemonSet agent", "Role z")),
    ]
    assert "**Risks: 2.** Objects changed: 3." in report
    assert "@@ spec.template.spec.containers[main].image @@\n- agent:1\n+ agent:2\n" in report


def test_a_change_that_many_cases_repeat_is_reported_once(repo):
    def write(image, **extra):
        repo.case("default", daemon_set(image=image))
        repo.case("inherits", config_map(), base="default")
        for number in range(5):
            pod = {"priorityClassName": f"class-{number}", **(extra if number == 4 else {})}
            repo.case(f"a-{number}", daemon_set(image=image, **pod), base="default")

    write("agent:1")
    repo.commit()
    write("agent:2", hostPID=True)
    report = repo.report()
    assert report.count("+ agent:2") == report.count("Restarts pods") == 1
    assert "In `chart/default`, `chart/a-0`, `chart/a-1` and 4 more." in report
    assert "`the pod has hostPID`. In `chart/a-4`." in report


def test_a_file_that_goes_because_it_now_equals_the_base_is_a_change_and_no_removal(repo):
    repo.case("default", config_map(a="1"))
    repo.case("other", config_map(a="2"), base="default")
    repo.commit()
    repo.case("other", base="default")
    assert 'In `chart/other`.\n\n```diff\n@@ data.a @@\n- "2"\n+ "1"\n```' in repo.report()


def test_an_object_that_a_case_no_longer_has_is_removed(repo):
    repo.case("default", daemon_set())
    repo.case("middle", config_map(), base="default")
    repo.case("leaf", base="middle")
    repo.commit()
    repo.case("leaf", base="middle", without=["DaemonSet.agent"])
    assert "`DaemonSet agent` is removed, and its pods with it. In `chart/leaf`." in repo.report()


def test_a_new_case_shows_what_it_adds_to_its_base_and_restarts_nothing(repo):
    repo.case("default", daemon_set(hostPID=True), role("get"))
    repo.case("retired", config_map(), base="default")
    repo.commit()
    repo.case("networked", daemon_set(hostPID=True, hostNetwork=True), base="default")
    shutil.rmtree(Path(FOLDER, "chart/retired"))
    report = repo.report()
    assert [line for line in report.splitlines() if line.startswith("- **")] == [
        "- **New privilege**: `DaemonSet agent` gets more of the host: `the pod has hostNetwork`. In `chart/networked`."
    ]
    assert "its own base: `chart/networked`." in report
    assert "Removed cases: `chart/retired`." in report


def test_what_landed_on_the_base_since_the_fork_is_left_out(repo):
    repo.case("default", role("get", "delete"))
    repo.commit()
    repo.git("branch", "topic")
    repo.case("default", role("get"))
    repo.commit()
    repo.git("switch", "topic")
    assert "No object changed." in repo.report()


def test_a_base_from_before_the_first_snapshot_makes_everything_new(repo):
    repo.commit()
    repo.case("default", role("get"))
    assert "`get on secrets`" in repo.report()


def test_an_unknown_base_is_named(repo):
    repo.commit()
    result = repo.run("no-such-branch")
    assert result.exit_code == 2
    assert "no-such-branch" in result.stderr


def test_backticks_in_a_manifest_cannot_end_the_code_block(repo):
    repo.case("default", config_map(a="one\n"))
    repo.commit()
    repo.case("default", config_map(a="one\n```\n"))
    assert "````diff\n@@ data.a @@\n+ ```\n````" in repo.report()


def test_a_new_order_of_named_items_is_a_change(repo):
    old = daemon_set(initContainers=[{"name": "first"}, {"name": "second"}])
    new = copy.deepcopy(old)
    new["spec"]["template"]["spec"]["initContainers"].reverse()
    repo.case("default", old)
    repo.commit()
    repo.case("default", new)
    assert "- first, second\n+ second, first" in repo.report()


def test_a_report_too_long_for_a_job_summary_keeps_the_risks(repo, monkeypatch):
    monkeypatch.setattr("snapshot_report.__main__.MAX_BYTES", 1000)
    repo.commit()
    repo.case("default", role("get"), *(config_map(f"notes-{number}") for number in range(50)))
    report = repo.report()
    assert len(report) < 1200
    assert "Wider RBAC" in report
    assert "The rest is too long" in report


def test_a_real_case_is_read_back_as_it_was_rendered(monkeypatch):
    monkeypatch.chdir(CHECKOUT)
    case = "main_chart/operand-namespace"
    assert read_work_tree()[case].objects == rendered(case).objects


def test_a_list_item_that_all_cases_gain_is_reported_once_though_one_gains_more(repo):
    repo.case("default", daemon_set(tolerations=["a"]))
    repo.case("other", config_map(), base="default")
    repo.commit()
    repo.case("default", daemon_set(tolerations=["a", "b"]))
    repo.case("other", config_map(), daemon_set(tolerations=["a", "b", "c"]), base="default")
    report = repo.report()
    assert report.count('+ "b"') == report.count('+ "c"') == 1


def test_a_weaker_guard_a_lost_hook_and_more_disruptive_defaults_are_the_first_risks(repo):
    cases = ("crds/crds-chart", "main_chart/default", "defaults/resources")
    objects = {name: obj for case in cases for name, obj in rendered(case).objects.items() if "Custom" not in name}
    repo.case("default", *objects.values(), daemon_set(), role("get"))
    repo.commit()
    changes = {
        "ValidatingAdmissionPolicyBinding.gpusteward.gpusteward.gpusteward.dev": {
            "spec": {"validationActions": ["Warn"]}
        },
        "Job.gpusteward.gpusteward-pre-upgrade": {
            "metadata": {"annotations": {"helm.sh/hook": "pre-install,pre-rollback"}}
        },
        "ClusterPolicy.defaults": {
            "spec": {"driver": {"upgradePolicy": {"autoUpgrade": True, "maxParallelUpgrades": 0}}}
        },
    }
    objects |= {name: merged(objects[name], change) for name, change in changes.items()}
    repo.case("default", *objects.values(), daemon_set(image="agent:2"), role("get", "list"))
    dangers = [line.split("**")[1] for line in repo.report().splitlines() if line.startswith("- **")]
    assert dangers == ["Weaker guard", "Weaker hook", "Weaker safeguard", "Raised limit", "Wider RBAC", "Restarts pods"]
