from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.objects import Obj


class KubeError(Problem):
    """A request did not succeed."""

    retry_after: float = 0

    @property
    def is_transient(self) -> bool:
        """Whether the same request may well succeed soon, without manual action."""
        return True


class Unreachable(KubeError):
    """No answer came. A write may still have been applied."""


class ApiError(KubeError):
    """The API server answered with an error."""

    def __init__(self, request: str, code: int, status: Obj, retry_after: float = 0) -> None:
        self.code = code
        self.reason: str = status.get("reason", "")
        self.message: str = status.get("message") or f"HTTP {code}"
        self.details: Obj = status.get("details") or {}
        self.metadata: Obj = status.get("metadata") or {}
        self.retry_after = retry_after
        super().__init__(f"{request} failed: {self.message}")

    @property
    def is_transient(self) -> bool:
        return self.code in (409, 410, 429) or self.code >= 500


class NotLeading(KubeError):
    """A write was not sent, because our Lease may have expired."""
