import gc
import logging
import os
import secrets
import signal
import socket

import click

from gpusteward.cli.capabilities import capabilities_argument, reconcilers_for
from gpusteward.cli.controller_settings import controller_settings
from gpusteward.cli.options import Target, settings_options
from gpusteward.cli.owner_check import own_the_cluster
from gpusteward.runtime.controller.endpoints import Endpoints
from gpusteward.runtime.controller.logs import log_as_json
from gpusteward.runtime.controller.loop import Controller
from gpusteward.runtime.kube.kinds import LEASE, Ref
from gpusteward.runtime.kube.lease import LEASE_NAME, Election


@click.command("run")
@capabilities_argument
@click.option(
    "--address", default="127.0.0.1", show_default=True, help="The address on which probes and metrics are served."
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8080, show_default=True, help="The port of probes and metrics."
)
@click.option(
    "--lease-seconds",
    type=click.IntRange(3, 600),
    default=15,
    show_default=True,
    help="A standby takes over from a dead leader within this time.",
)
@settings_options
def command(target: Target, capabilities: tuple[str, ...], address: str, port: int, lease_seconds: int) -> None:
    """Run the controller until it is stopped.

    If several run with the same namespace, only the leader acts. Name one or more controllers to run only those.
    Outside the chart's own pods it starts with the settings of the installed release, and options that you give take
    precedence.

    \b
    Example:
      gpusteward run -n gpusteward
    """
    # Wrong credentials or a wrong address end here, with one message. The controller waits out later outages.
    target.client.get(Ref(LEASE, LEASE_NAME, target.namespace))
    warnings = list[str]()
    settings = controller_settings(target, warnings.append)
    own_the_cluster(target.client, settings, capabilities)
    log_as_json()
    for warning in warnings:
        logging.getLogger(__name__).warning(warning)
    identity = f"{os.environ.get('POD_NAME') or socket.gethostname()}_{secrets.token_hex(4)}"
    election = Election(target.connection, LEASE_NAME, settings.namespace, identity, lease_seconds)
    controller = Controller(target.connection, reconcilers_for(capabilities, settings), election)
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop_signal, lambda *_: controller.stop())
    # The program itself is never garbage, and would be most of what each full collection walks.
    gc.collect()
    gc.freeze()
    with Endpoints(controller, address, port):
        controller.run()
