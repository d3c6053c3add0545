"""What must end before the uninstall may begin."""

from gpusteward.controllers.operands.owned import other_namespaces
from gpusteward.disruption.jobs import Jobs, is_unstarted
from gpusteward.fleet.holds import Hold, all_holds, kind_of
from gpusteward.fleet.nodes import NODES, Node
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import NODE_SETUP, PLANNED_MAINTENANCE
from gpusteward.runtime.settings import Settings


def blockers(settings: Settings, view: View) -> list[str]:
    jobs = Jobs(view, settings.operand_namespace)
    busy = [(node, hold) for node, hold in all_holds(view) if hold.disruptive and not _is_over(jobs, node, hold)]
    found = [f"node {node.name} is being worked on by {hold.holder}: {hold.disruptive}" for node, hold in busy]
    found = found or running_jobs(settings, view)
    found += [
        f"the operands run in namespace {name}, where this hook has no rights until operandNamespace is set back to it"
        for name in other_namespaces(view, settings.operand_namespace)
    ]
    return found


def running_jobs(settings: Settings, view: View) -> list[str]:
    """Our Jobs that are running on nodes. They alone block the command, which can clean up all other work itself."""
    jobs = Jobs(view, settings.operand_namespace)
    nodes = filter(None, (view.get(NODES, name) for name in sorted(jobs.busy_nodes())))
    return [
        f"Job {settings.operand_namespace}/{job} is running on node {node.name}"
        for node in nodes
        if (job := jobs.active_job_on(node))
    ]


def _is_over(jobs: Jobs, node: Node, hold: Hold) -> bool:
    """Whether a node setup or planned maintenance is over: its Job has ended, even if no controller has seen that."""
    job = jobs.cached(hold.job)
    is_pending = job is not None and is_unstarted(job)
    return (
        kind_of(hold.holder) in (NODE_SETUP.name, PLANNED_MAINTENANCE.name)
        and not is_pending
        and not jobs.active_job_on(node)
    )
