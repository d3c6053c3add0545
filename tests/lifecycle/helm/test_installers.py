"""The advice under each installer."""

import re

import pytest

from gpusteward.lifecycle.helm.flux import HelmRelease
from gpusteward.lifecycle.helm.installers import ByArgoCd, ByFlux, ByHelm, ByOther, ByParentChart

FLUX = HelmRelease("stack", "apps")


def all_advice(installer):
    return [
        installer.apply_again("Do"),
        installer.upgrade("Do"),
        installer.provide("Do", "--nfd-chart", "a"),
        installer.set_values("Do", "a[0].b=true"),
        installer.set_values("Do", r"a.b\.c=false", as_strings=True),
    ]


def test_helms_commands_name_the_release_and_its_namespace():
    install = "gpusteward install -n gpu --release main"
    assert [fix.command for fix in all_advice(ByHelm("main", "gpu"))] == [
        install,
        install,
        f"{install} --nfd-chart a",
        f"{install} --set 'a[0].b=true'",
        f"""echo '{{"a": {{"b.c": "false"}}}}' | {install} --reuse-values -f -""",
    ]


@pytest.mark.parametrize(
    ("installer", "programs", "place"),
    [
        (ByFlux(FLUX), {"flux"}, "spec.values of HelmRelease apps/stack, in Git"),
        (ByArgoCd("gpus"), {"argocd"}, "Application gpus, in Git"),
        (ByParentChart("platform"), set(), "your chart platform"),
        (ByOther(), set(), "your values"),
    ],
)
def test_advice_under_other_installers_never_runs_install_or_changes_a_value_in_the_cluster(installer, programs, place):
    *others, by_value, by_string = all_advice(installer)
    assert {fix.command.split()[0] for fix in others if fix.command} == programs
    assert not any(re.search("gpusteward install|helm rollback", str(fix)) for fix in others)
    assert (by_value.command, '{"a": [{"b": true}]}' in by_value.text, place in by_value.text) == ("", True, True)
    assert '{"a": {"b.c": "false"}}' in by_string.text


def test_a_suspended_helm_release_is_resumed_before_it_is_retried():
    assert ByFlux(FLUX, is_suspended=True).apply_again("Do").command == (
        "flux resume helmrelease stack -n apps; flux reconcile helmrelease stack -n apps --force"
    )
