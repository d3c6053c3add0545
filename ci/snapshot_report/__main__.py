from pathlib import Path

import click

from gpusteward.reports.review.markdown import as_markdown, code
from gpusteward.reports.review.masking.mask import Mask
from gpusteward_render.errors import InputError
from snapshot_report.cases import compare_cases
from snapshot_report.snapshots import fork_point, read_commit, read_work_tree

# GitHub drops a job summary of more than 1 MiB altogether.
MAX_BYTES = 1_000_000


@click.command()
@click.option("--base", required=True, metavar="COMMIT", help="Compare with where this branch left that commit.")
@click.option("--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The file to write.")
def main(base: str, output: Path) -> None:
    """Summarize in Markdown how the snapshots of the work tree differ from those of a commit.

    \b
    Example:
      python -m snapshot_report --base main --output build/snapshot-report.md
    """
    try:
        commit = fork_point(base)
        old, new = read_commit(commit), read_work_tree()
        report = compare_cases(old, new)
    except InputError as error:
        raise click.UsageError(Mask().message(str(error))) from error
    output.parent.mkdir(parents=True, exist_ok=True)
    cases = {
        "New cases, each compared with its own base": new.keys() - old.keys(),
        "Removed cases": old.keys() - new.keys(),
    }
    blocks = [
        f"# Manifest changes since `{commit[:12]}`",
        *(f"{title}: {', '.join(map(code, sorted(names)))}." for title, names in cases.items() if names),
        as_markdown(report, MAX_BYTES) or "No object changed.\n",
    ]
    output.write_text("\n\n".join(blocks), "utf-8")
    click.echo(f"Wrote {output}")


if __name__ == "__main__":
    main()
