"""The user's Git repository of Applications."""

import os
from collections.abc import Iterable
from pathlib import Path

from e2e.programs import run
from gpusteward.runtime.kube.objects import Obj, name_of
from gpusteward_render.documents import dump_yaml


class Repository:
    def __init__(self, folder: Path) -> None:
        self.url = folder.as_uri()
        self.applications: dict[str, Obj] = {}
        self.head = ""
        self._folder = folder
        folder.mkdir()
        self._git("init", "--initial-branch=main")

    def commit(self, changed: Iterable[Obj] = (), removed: Iterable[str] = ()) -> None:
        for app in changed:
            self.applications[name_of(app)] = app
            (self._folder / f"{name_of(app)}.yaml").write_text(dump_yaml(app))
        for name in removed:
            del self.applications[name]
            (self._folder / f"{name}.yaml").unlink()
        self._git("add", "--all")
        self._git("commit", "--allow-empty", "--message=Change the Applications")
        self.head = self._git("rev-parse", "HEAD").strip()

    def _git(self, *args: str) -> str:
        author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        # Without the user's own settings, which may sign commits or run hooks.
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        return run("git", *author, *args, cwd=self._folder, env=environment)
