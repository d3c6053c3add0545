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
