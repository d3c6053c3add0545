"""Whether this machine can host Argo CD."""

import shutil

from e2e.programs import run
from gitops import isolation, registry
from gpusteward.runtime.errors import Problem
from gpusteward_sandbox.debian import is_within_reach


def why_unsupported() -> str | None:
    """Why this machine cannot host Argo CD, or None. A failed download does not count: that is an error."""
    if missing := [program for program in ("setpriv", "unshare") if not shutil.which(program)]:
        return f"it needs Linux, with {' and '.join(missing)}"
    if not is_within_reach(registry.PROGRAM):
        return f"it has no {registry.PROGRAM}, and no apt to fetch it with"
    try:
        run(*isolation.unshare(), "true")
    except Problem as refusal:
        return f"it does not let us make namespaces ({str(refusal).splitlines()[-1]})"
    return None
