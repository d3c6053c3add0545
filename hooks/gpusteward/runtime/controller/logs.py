"""Structured logs: one JSON object a line, on standard error."""

import json
import logging
from datetime import UTC, datetime

from gpusteward.runtime.kube.objects import pick


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "thread": record.threadName,
            "message": record.getMessage(),
        }
        if action := getattr(record, "action", None):
            line |= {"verb": action.verb, "kind": action.target["kind"]}
            line |= pick(action.target["metadata"], "namespace", "name")
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
