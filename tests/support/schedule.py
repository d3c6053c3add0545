"""A pytest plugin that starts the longest test files first, so that all workers finish at about the same time.

`make durations` updates the recorded times. An outdated time only makes a run longer.
"""

import json
from collections import Counter, defaultdict
from pathlib import Path

import pytest

RECORDED = Path(__file__).parents[1] / "durations.json"
# It may be long, and it is cheaper to start a short file early than a long one late.
_SECONDS_OF_A_NEW_FILE = 30


def pytest_addoption(parser):
    parser.addoption("--save-durations", type=Path, metavar="FILE", help="Write each test file's time to this file.")


def longest_first(items, recorded):
    by_file = defaultdict(list)
    for item in items:
        by_file[_file_of(item)].append(item)

    def seconds(file):
        return sum(recorded.get(key, _SECONDS_OF_A_NEW_FILE) for key in set(map(_key_of, by_file[file])))

    # A test with `bare` removes our CRDs. Last in its file, it makes no other test of the file install them again.
    return [
        item
        for file in sorted(by_file, key=seconds, reverse=True)
        for item in sorted(by_file[file], key=lambda item: "bare" in item.fixturenames)
    ]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items[:] = longest_first(items, json.loads(RECORDED.read_text()))


def pytest_terminal_summary(terminalreporter, config):
    if path := config.getoption("--save-durations"):
        seconds = Counter()
        for reports in terminalreporter.stats.values():
            for report in (each for each in reports if isinstance(each, pytest.TestReport)):
                seconds[_key_of(report)] += report.duration
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({key: round(seconds[key]) for key in sorted(seconds)}, indent=0) + "\n")


def _file_of(test):
    return test.nodeid.partition("::")[0]


def _key_of(test):
    """A file's slow tests are timed apart from its others, since `make test` leaves them out."""
    return _file_of(test) + (" (slow)" if "slow" in test.keywords else "")
