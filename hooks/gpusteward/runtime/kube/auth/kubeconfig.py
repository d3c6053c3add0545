"""Which cluster and user the kubeconfig files name. The rules are kubectl's: docs/reference/kubeconfig.md."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from gpusteward.runtime.kube.auth.kubeconfig_format import Cluster, Kubeconfig, KubeContext, Named, UnusableConfig, User

SERVICE_ACCOUNT_FOLDER = Path("/var/run/secrets/kubernetes.io/serviceaccount")

N = TypeVar("N", bound=Named)


@dataclass(frozen=True)
class Access:
    """The cluster and user of one kubeconfig context, with all paths made absolute."""

    context: str
    cluster: Cluster
    user: User
    user_name: str = ""
    # The file that has the user, where renewed tokens are saved.
    user_file: Path | None = None


def kubeconfig_paths(explicit: str | None, environ: Mapping[str, str]) -> list[Path]:
    if explicit:
        return [Path(explicit)]
    if listed := environ.get("KUBECONFIG"):
        return [Path(name) for name in dict.fromkeys(listed.split(os.pathsep)) if name]
    return [Path(environ.get("HOME", ""), ".kube", "config")]


def read_files(paths: Sequence[Path], *, must_exist: bool) -> dict[Path, Kubeconfig]:
    files = {}
    for path in paths:
        try:
            files[path.absolute()] = _with_unique_names(Kubeconfig.parse(path.read_bytes()))
        except (OSError, UnusableConfig) as error:
            if must_exist or not isinstance(error, FileNotFoundError):
                cause = error.strerror if isinstance(error, OSError) else error
                raise UnusableConfig(f"{path}: {cause}" if len(paths) > 1 else str(cause)) from None
    return files


def choose(files: Mapping[Path, Kubeconfig], context_name: str | None) -> Access:
    """The named context, or else the current one.

    The first file that defines a name or a current context wins. Entries with the same name in several files are never
    merged.
    """
    name = context_name or next((file.current_context for file in files.values() if file.current_context), "")
    contexts = _first(name, ((path, file.contexts) for path, file in files.items()))
    if name and not contexts:
        raise UnusableConfig(f"it has no context {name!r}")
    context = contexts[1].context if contexts else KubeContext()
    clusters = _first(context.cluster, ((path, file.clusters) for path, file in files.items()))
    users = _first(context.user, ((path, file.users) for path, file in files.items()))
    cluster = _cluster_with_absolute_paths(clusters[1].cluster, clusters[0].parent) if clusters else Cluster()
    user = _user_with_absolute_paths(users[1].user, users[0].parent) if users else User()
    return Access(name, cluster, user, context.user, users[0] if users else None)


def load_access(paths: Sequence[Path], context: str | None, environ: Mapping[str, str], *, must_exist: bool) -> Access:
    files = read_files(paths, must_exist=must_exist)
    access = choose(files, context)
    if access.cluster.server:
        return access
    if not access.user.as_user and (own := _access_of_this_pod(access.context, environ)):
        return own
    if server := environ.get("KUBERNETES_MASTER"):
        return replace(access, cluster=access.cluster.model_copy(update={"server": server}))
    # kubectl would try localhost:8080, but API servers no longer have that insecure port.
    if access.context:
        raise UnusableConfig(f"context {access.context!r} leads to no cluster with a server")
    raise UnusableConfig("it has no current-context; give --context" if files else "there is no such file")


def _access_of_this_pod(context: str, environ: Mapping[str, str]) -> Access | None:
    host, port = environ.get("KUBERNETES_SERVICE_HOST"), environ.get("KUBERNETES_SERVICE_PORT")
    token, ca = SERVICE_ACCOUNT_FOLDER / "token", SERVICE_ACCOUNT_FOLDER / "ca.crt"
    if not (host and port and os.access(token, os.F_OK)):
        return None
    server = f"https://{f'[{host}]' if ':' in host else host}:{port}"
    cluster = Cluster.model_validate({"server": server, "certificate-authority": str(ca) if ca.exists() else ""})
    return Access(context, cluster, User.model_validate({"tokenFile": str(token)}))


def _with_unique_names(file: Kubeconfig) -> Kubeconfig:
    entries: dict[str, Sequence[Named]] = {"clusters": file.clusters, "users": file.users, "contexts": file.contexts}
    for section, named in entries.items():
        for name, count in Counter(entry.name for entry in named).items():
            if count > 1:
                raise UnusableConfig(f"{count} {section} are named {name!r}")
    return file


def _first(name: str, sections: Iterable[tuple[Path, Sequence[N]]]) -> tuple[Path, N] | None:
    return next(((path, entry) for path, entries in sections for entry in entries if entry.name == name), None)


def _cluster_with_absolute_paths(cluster: Cluster, folder: Path) -> Cluster:
    return cluster.model_copy(update={"certificate_authority": _absolute(cluster.certificate_authority, folder)})


def _user_with_absolute_paths(user: User, folder: Path) -> User:
    files = {key: _absolute(getattr(user, key), folder) for key in ("client_certificate", "client_key", "token_file")}
    plugin = user.exec
    if plugin and os.sep in plugin.command:
        plugin = plugin.model_copy(update={"command": _absolute(plugin.command, folder)})
    return user.model_copy(update={**files, "exec": plugin})


def _absolute(path: str, folder: Path) -> str:
    return os.path.normpath(folder / path) if path and not Path(path).is_absolute() else path
