import signal
from pathlib import Path

import click

from gpusteward.agent.loop import Agent
from gpusteward.cli.options import Target, host_root_option, object_name, target_options
from gpusteward.runtime.controller.logs import log_as_json


@click.command("agent")
@click.option("--node", required=True, type=object_name, metavar="NAME", help="The name of this machine's Node.")
@host_root_option
@click.option(
    "--state-dir",
    required=True,
    type=click.Path(exists=True, file_okay=False, writable=True, path_type=Path),
    help="The folder in which the agent records how far it has read the kernel log.",
)
@target_options
def command(target: Target, node: str, host_root: Path, state_dir: Path) -> None:
    """Watch this machine's GPUs, and report their faults.

    It reports faults of NVIDIA GPUs in the Node condition GPUStewardFault. The chart runs it on each GPU node if
    agent.enabled is true.

    \b
    Example:
      gpusteward agent --node node03 --state-dir /var/lib/gpusteward
    """
    log_as_json()
    agent = Agent(target.client, node, host_root, state_dir)
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop_signal, lambda *_: agent.stop())
    agent.run()
