from gpusteward.reports.review.examples import manifests_of
from gpusteward_render.api.registry import definitions
from gpusteward_render.operands.site import Site
from tests.manifests.case import Case, chart_case
from tests.support.objects import resource

KERNEL = {"name": "kernel", "image": "registry.example.com/kernel", "version": "6.8.0-60", "reboot": True}


def jobs_case(name, kind, **spec):
    def render():
        return manifests_of(resource(kind, name), definitions()[kind].spec.from_input(spec), Site("gpusteward"), print)

    return Case(name, render)


CASES = [
    jobs_case(
        "rack-a",
        "PlannedMaintenance",
        nodeSelector={"rack": "a"},
        packages=[KERNEL],
        verify={"image": "registry.example.com/burn-in:3", "resources": {"limits": {"nvidia.com/gpu": 8}}},
        imagePullSecrets=[{"name": "registry"}],
    ),
    jobs_case("set-up", "NodeSetup", packages=[KERNEL], rebootWith={"command": ["chroot", "/host", "kexec", "-e"]}),
    chart_case("shared-limit", {"maintenance": {"maxUnavailable": "10%"}}, base="main_chart/default"),
    chart_case(
        "trusted-accounts", {"maintenance": {"trustedServiceAccounts": ["ops/on-call"]}}, base="main_chart/default"
    ),
]
