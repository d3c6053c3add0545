import click

from gpusteward.cli.helm_options import dry_run_option
from gpusteward.cli.installed_release import discover_release
from gpusteward.cli.oneshot import Journal, budget_option
from gpusteward.cli.options import Target, target_options
from gpusteward.cli.terminal import say
from gpusteward.lifecycle.migrate.finish import Finish
from gpusteward.lifecycle.migrate.forecast import outlook
from gpusteward.lifecycle.migrate.record import read_record
from gpusteward.lifecycle.migrate.stages import go_through
from gpusteward.lifecycle.migrate.take_over import TakeOver, first_record
from gpusteward.lifecycle.migrate.undo import HandBack
from gpusteward.lifecycle.ownership import other_owner
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.errors import Problem


@click.command("migrate")
@click.option(
    "--undo", is_flag=True, help="Return the cluster to NVIDIA's operator. Possible until the first node has moved."
)
@click.option("--finish", is_flag=True, help="Once every node has moved, remove NVIDIA's release.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
@dry_run_option
@budget_option
@target_options
def command(target: Target, undo: bool, finish: bool, yes: bool, dry_run: bool, budget_seconds: int) -> None:
    """Take a cluster over from NVIDIA's GPU Operator.

    First install gpusteward with the values from `gpusteward import`. This command then shows its plan, asks, and stops
    NVIDIA's operator. NVIDIA's pods stay on each node until the upgrade policy moves that node, so there is no outage.

    Run it again after a crash, or to see which nodes are left.

    \b
    Example:
      gpusteward migrate --dry-run
      gpusteward migrate --finish
    """
    if undo and finish:
        raise click.UsageError("give --undo or --finish, not both.")
    view = Snapshot.of_cluster(target.client)
    if other := other_owner(view, target.namespace):
        raise Problem(f"nothing was changed, because {other}")
    settings = discover_release(target, view).settings
    record = read_record(view, settings.namespace)
    procedure: TakeOver | HandBack | Finish
    if not (undo or finish):
        procedure = TakeOver(settings, record or first_record(view))
    elif record:
        procedure = HandBack(settings, record) if undo else Finish(settings, record, target.client, target.helm)
    else:
        say("No migration is under way.")
        return
    if objections := list(procedure.objections(view)):
        raise Problem("nothing was changed, because:" + "".join(f"\n- {objection}" for objection in objections))

    stages = procedure.stages(view)
    for number, stage in enumerate(stages, 1):
        say(f"{number}. {stage.title}")
    for sentence in outlook(view) if isinstance(procedure, TakeOver) else ():
        say(sentence)
    if dry_run or not stages:
        say("Nothing was changed.")
        return
    if not yes:
        click.confirm("Go ahead?", abort=True)
    journal = Journal()
    try:
        go_through(target.client, stages, budget_seconds, journal.record)
    finally:
        journal.close()
    if undo:
        say("NVIDIA's operator is in charge again. Resume whatever you suspended.")
    elif isinstance(procedure, Finish):
        for line in procedure.next_steps(view):
            say(line)
    else:
        say("gpusteward is in charge. Follow the nodes with `gpusteward status --watch`.")
