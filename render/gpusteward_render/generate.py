"""`make generate`: writes the files that are generated from the models.

Each module of `generators` has `files()`, which maps paths to their text, and `OWNED`, a list of globs. A file that
matches one of those globs and is not generated is removed.
"""

import importlib
import pkgutil
from pathlib import Path

from gpusteward_render import generators
from gpusteward_render.charts import CHECKOUT

NOTICE = "Written by `make generate`. Do not edit."


def pending_changes() -> dict[Path, str | None]:
    """The files that are out of date, each with its right text, or None if it should not exist."""
    wanted: dict[Path, str | None] = {}
    for found in pkgutil.iter_modules(generators.__path__):
        generator = importlib.import_module(f"{generators.__name__}.{found.name}")
        wanted |= dict.fromkeys(path for pattern in generator.OWNED for path in CHECKOUT.glob(pattern))
        wanted |= {CHECKOUT / path: text for path, text in generator.files().items()}
    return {path: text for path, text in wanted.items() if not path.exists() or path.read_text("utf-8") != text}


def main() -> None:
    for path, text in pending_changes().items():
        print("removing" if text is None else "writing", path.relative_to(CHECKOUT))
        if text is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
