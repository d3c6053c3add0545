import click

from gpusteward.cli.helm_options import dry_run_option
from gpusteward.cli.options import Target, target_options
from gpusteward.cli.terminal import progress_bar, say
from gpusteward.lifecycle.crds.storage import StorageMigration
from gpusteward.lifecycle.crds.versions import storage_version
from gpusteward.runtime.kube.kinds import CRD, Ref
from gpusteward.runtime.text import count_of
from gpusteward_render.errors import InputError


@click.command("migrate-storage")
@click.argument("name", metavar="CRD")
@click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
@click.option("--force", is_flag=True, help="Rewrite even if only one version is stored, to store the defaults.")
@dry_run_option
@target_options
def migrate_storage(target: Target, name: str, yes: bool, force: bool, dry_run: bool) -> None:
    """Rewrite a CRD's objects in its storage version.

    Older versions of the CRD can then be removed. It changes no value, and adds only the defaults of the storage
    version. Once every object is rewritten, it removes the older versions from status.storedVersions. If it is
    interrupted, run it again.

    \b
    Example:
      gpusteward crds migrate-storage workloads.kueue.x-k8s.io --yes
    """
    if "." not in name.strip(".") or "/" in name or not (crd := target.client.get(Ref(CRD, name))):
        raise InputError(f"the cluster has no CRD {name!r}; give its whole name, as `kubectl get crds` shows it")
    migration, version = StorageMigration(target.client, crd), storage_version(crd)
    if not (migration.older_versions or force):
        say(f"{name} stores only {version}: nothing to do.")
        return
    migration.refuse_loss()
    total = migration.count()
    older = ", ".join(migration.older_versions)
    trimming = f", then {older} leaves status.storedVersions" if older else ""
    say(f"{name}: {count_of(total, 'object is', 'objects are')} to be written again as {version}{trimming}.")
    if not (yes or dry_run):
        click.confirm("Migrate?", abort=True)
    with progress_bar("Trying" if dry_run else "Writing", total) as advance:
        migration.rewrite(advance, dry_run=dry_run)
    if not dry_run:
        migration.trim()
    say("This was a dry run: nothing was changed." if dry_run else f"{name} stores only {version}.")
