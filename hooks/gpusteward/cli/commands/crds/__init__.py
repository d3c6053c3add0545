import click

from gpusteward.cli.commands.crds import adopt, check, migrate_storage


@click.group("crds", commands=[adopt.adopt, check.check_command, migrate_storage.migrate_storage])
def command() -> None:
    """Check, adopt and migrate the CRDs of any Helm chart.

    \b
    Example:
      gpusteward crds check --chart ./my-chart
    """
