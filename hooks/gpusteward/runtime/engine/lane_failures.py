"""Back-off for each lane, so that a failing node does not delay the others. Later decisions can read the failures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from gpusteward.runtime.engine.actions import Action
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.kube.cache import Unreadable
from gpusteward.runtime.kube.errors import ApiError, KubeError, NotLeading
from gpusteward.runtime.kube.kinds import Ref

# A conflict is normal, so it is reported only after this many in a row.
UNREPORTED_CONFLICTS = 8
SECONDS_AFTER_REFUSAL = 5
_FIRST_RETRY = 0.05
_LONGEST_RETRY = 60


def is_lost_race(error: Exception) -> bool:
    return isinstance(error, NotLeading) or (isinstance(error, ApiError) and error.code in (404, 409))


@dataclass(frozen=True)
class LaneFailure:
    """The latest failure in one lane."""

    # The API server's own message, if there is one.
    message: str
    is_transient: bool
    # The verb and target of the action that failed. None for a read.
    action: tuple[str, Ref] | None
    consecutive: int
    retry_at: datetime
    # A normal conflict: it is retried at once, and neither logged nor shown to decisions.
    is_quiet: bool = False

    def is_for_action(self, action: Action) -> bool:
        return self.action == (action.verb, Ref.of(action.target))


class LaneFailures:
    """The failing lanes of one key of a reconciler."""

    def __init__(self) -> None:
        self._by_lane: dict[str, LaneFailure] = {}

    def __bool__(self) -> bool:
        return bool(self._by_lane)

    @property
    def known(self) -> dict[str, LaneFailure]:
        return {lane: lane_failure for lane, lane_failure in self._by_lane.items() if not lane_failure.is_quiet}

    def perform(
        self, executor: Executor, actions: Sequence[Action], unread: Mapping[str, Unreadable], now: datetime
    ) -> None:
        """Performs the actions that are not backing off.

        Raises a conflict, or a failure outside the lanes, because both need a new decision.
        """
        known = self.known
        waiting = {lane: lane_failure for lane, lane_failure in known.items() if now < lane_failure.retry_at}
        due = list(_due_actions(waiting, actions))
        failures = executor.attempt(due, failing_lanes=known)
        for action, error in failures:
            if not action.lane and not action.independent:
                raise error

        # A lane that has moved on to other actions is no longer failing.
        skipped = {a.lane for a in actions if a.lane in waiting and waiting[a.lane].is_for_action(a)}
        moved_on = {action.lane for action in due} - skipped
        after = {lane: lane_failure for lane, lane_failure in waiting.items() if lane not in moved_on}
        after |= {lane: self._next(lane, None, error, now) for lane, error in unread.items() if lane not in after}
        after |= {a.lane: self._next(a.lane, a, error, now) for a, error in reversed(failures) if a.lane}
        self._by_lane = after
        for action, error in failures:
            if not action.lane or after[action.lane].is_quiet:
                raise error

    def _next(self, lane: str, action: Action | None, error: KubeError | Unreadable, now: datetime) -> LaneFailure:
        consecutive = self._by_lane[lane].consecutive + 1 if lane in self._by_lane else 1
        is_race = is_lost_race(error)
        is_transient = is_race or error.is_transient
        doubled = min(_FIRST_RETRY * 2.0 ** min(consecutive - 1, 30), _LONGEST_RETRY)
        wait = max(doubled, error.retry_after if is_transient else SECONDS_AFTER_REFUSAL)
        return LaneFailure(
            error.message if isinstance(error, ApiError) else str(error),
            is_transient,
            (action.verb, Ref.of(action.target)) if action else None,
            consecutive,
            now + timedelta(seconds=wait),
            is_quiet=isinstance(error, NotLeading) or (is_race and consecutive < UNREPORTED_CONFLICTS),
        )


def _due_actions(waiting: Mapping[str, LaneFailure], actions: Sequence[Action]) -> Iterator[Action]:
    """The actions, without each one that is backing off and the later actions that rely on it."""
    blocked_lanes = set()
    for action in actions:
        if action.lane in waiting and waiting[action.lane].is_for_action(action):
            blocked_lanes |= set() if action.independent else {action.lane}
        elif action.lane not in blocked_lanes:
            yield action
