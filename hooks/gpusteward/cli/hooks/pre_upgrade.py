from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import click

from gpusteward.cli.helm_options import account_option, declared_option, release_name, storage_option
from gpusteward.cli.options import Target, namespace_name, target_options
from gpusteward.cli.terminal import say, warn
from gpusteward.controllers.operands.owned import other_namespaces
from gpusteward.lifecycle.crds.operand_namespace import namespace_warnings, refuse_move
from gpusteward.lifecycle.crds.ownership_rules import Wishes
from gpusteward.lifecycle.crds.pre_upgrade import Upkeep
from gpusteward.lifecycle.helm.search import find_release
from gpusteward.lifecycle.helm.state import Release, ReleaseId
from gpusteward.lifecycle.helm.terminating import finish_deletions
from gpusteward.lifecycle.install.crds_takeover import CrdsTakeover
from gpusteward.lifecycle.install.leftovers import ChartObjects
from gpusteward.lifecycle.install.takeover import Takeover, find_run
from gpusteward.lifecycle.ownership import other_owner
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.kinds import NAMESPACE, Kind, Ref
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.errors import InputError

_NO_RECORDS = "not even the record of the hook's own release is in sight, as with Helm's SQL storage"


@click.command("pre-upgrade")
@click.option("--release", type=release_name, default="gpusteward", metavar="NAME", help="The hook's own release.")
@click.option("--crds-enabled", type=bool, default=True, show_default=True, help="The value crds.enabled.")
@click.option("--adopt-release", type=release_name, metavar="NAME", help="Hand the CRDs to this release.")
@click.option(
    "--adopt-namespace", type=namespace_name, metavar="NAME", help="That release's namespace.  [default: the namespace]"
)
@storage_option
@click.option(
    "--wait-seconds",
    type=click.IntRange(0, 86400),
    default=15,
    show_default=True,
    help="How long to wait if the release that owns the CRDs is pending.",
)
@click.option(
    "--operand-namespace",
    type=namespace_name,
    metavar="NAME",
    help="Where privileged pods run.  [default: the namespace]",
)
@account_option
@declared_option
@click.option("--undeclared", default="", metavar="KIND/NAME,...", help="The objects that other values would create.")
@click.option("--dra-stack", is_flag=True, help="The release has a GPUCluster.")
@click.option("--by-helm", is_flag=True, help="Helm runs the hook, so the hook's own release has a record somewhere.")
@click.option(
    "--resource", "resources", multiple=True, metavar="KIND/NAME", help="A resource of this revision. May be repeated."
)
@target_options
def command(
    target: Target,
    release: str,
    crds_enabled: bool,
    adopt_release: str | None,
    adopt_namespace: str | None,
    record_namespaces: tuple[str, ...],
    wait_seconds: int,
    operand_namespace: str | None,
    account: str | None,
    declared: str | None,
    undeclared: str,
    dra_stack: bool,
    by_helm: bool,
    resources: tuple[str, ...],
) -> None:
    """Prepare the CRDs and the release for an upgrade.

    Depending on who owns the CRDs, it verifies them, updates them, hands them to another release, or stops. In a
    rollback it only verifies them.

    It also takes over the fields that earlier installers have set. If a resource of this revision is still being
    deleted, it finishes that deletion.

    \b
    Example:
      gpusteward hook pre-upgrade --adopt-release gpusteward-crds
    """
    own = ReleaseId(release, target.namespace)
    adopt_for = ReleaseId(adopt_release, adopt_namespace or target.namespace) if adopt_release else None
    if adopt_for == own:
        raise InputError(f"crds.adopt.release must name the release of the CRDs chart, and {own} is the main chart's")

    found = find_release(target.client, own, record_namespaces)
    is_rollback = found.status == "pending-rollback"
    why_blind = _NO_RECORDS if by_helm and not found.records else ""
    with _explaining_a_refused_rollback(found) if is_rollback else nullcontext():
        if other := other_owner(Snapshot.of_cluster(target.client), target.namespace, release):
            raise Problem(f"nothing was changed, because {other}")
        _check_operand_namespace(target.client, operand_namespace or target.namespace, dra_stack)
        wishes = Wishes(own, crds_enabled, adopt_for, is_rollback)
        Upkeep(target.client, wishes, [target.namespace, *record_namespaces], wait_seconds, say, warn, why_blind).run()
        wanted = (Ref(Kind(API_VERSION, kind), name) for kind, _, name in (r.partition("/") for r in resources))
        finish_deletions(target.client, wanted, wait_seconds, say)
        if account and declared is not None and (hook := find_run(target.client, account, target.namespace)):
            objects = ChartObjects(target.client, release, declared.split(","), undeclared.split(","))
            Takeover(target.client, hook, objects, found, say, warn).run()
            crds = CrdsTakeover(target.client, hook.installer, [target.namespace, *record_namespaces], say, warn)
            crds.run(main_chart_has_crds=crds_enabled)


def _check_operand_namespace(client: Client, name: str, dra_stack: bool) -> None:
    refuse_move(name, other_namespaces(Snapshot.of_cluster(client), name))
    for warning in namespace_warnings(name, client.get(Ref(NAMESPACE, name)), has_dra_stack=dra_stack):
        warn(warning)


@contextmanager
def _explaining_a_refused_rollback(release: Release) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise Problem(
            f"this rollback is refused: {str(problem).removesuffix('.')}. Helm leaves the release pending-rollback, "
            f"and refuses upgrades, until you run: {release.forget_latest}"
        ) from problem
