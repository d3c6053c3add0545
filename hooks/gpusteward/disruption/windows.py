"""Maintenance windows, in wall-clock time."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import get_args
from zoneinfo import ZoneInfo

from gpusteward_render.api.rollout import Day, Window
from gpusteward_render.errors import InputError


def window_at(windows: Sequence[Window], now: datetime, where: str = "spec") -> tuple[bool, datetime | None]:
    """Whether a window is open, and when that may next change. With no windows, it is always open."""
    spans = [span for window in windows for span in _spans(window, now, where)]
    is_open = not windows or any(start <= now < end for start, end in spans)
    return is_open, min((edge for span in spans for edge in span if edge > now), default=None)


def check_notice_fits(windows: Sequence[Window], seconds: int, now: datetime, where: str = "spec") -> None:
    """Raises InputError if the windows never stay open for a whole notice, since their end cancels the drain."""
    spans = sorted(span for window in windows for span in _spans(window, now, where)) if seconds else []
    longest, opened, closes = timedelta(), now, None
    for start, end in spans:
        opened, closes = (opened, max(closes, end)) if closes and start <= closes else (start, end)
        longest = max(longest, closes - opened)
    if spans and longest < timedelta(weeks=1) and longest <= timedelta(seconds=seconds):
        raise InputError(f"{where}.maintenanceWindows: none is longer than the drain's noticeSeconds, {seconds}")


def _spans(window: Window, now: datetime, where: str) -> Iterator[tuple[datetime, datetime]]:
    try:
        zone = ZoneInfo(window.time_zone)
    except (KeyError, ValueError, OSError):
        raise InputError(f"{where}.maintenanceWindows: there is no time zone {window.time_zone!r}") from None
    for offset in range(-1, 8):
        day = now.astimezone(zone).date() + timedelta(days=offset)
        if not window.days or get_args(Day)[day.weekday()] in window.days:
            last_day = day + timedelta(days=window.end <= window.start)
            start = datetime.combine(day, time.fromisoformat(window.start), zone)
            end = datetime.combine(last_day, time.fromisoformat(window.end), zone)
            yield start.astimezone(UTC), end.astimezone(UTC)
