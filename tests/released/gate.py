"""Stops a release after a given number of writes, for each case by itself."""

import json
import re
import threading
from collections import Counter

from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import NODE
from gpusteward.runtime.kube.objects import annotations_of, is_deleting, labels_of, name_of
from gpusteward_sandbox.proxy import FaultProxy, Refuse
from tests.released.marks import CASE, JOURNAL, LEDGER, TIME, writes_of

_MATTERS = re.compile(rf"/(nodes|jobs|pods)/|/configmaps/{LEDGER}$")
# It names all nodes that are in progress, so it is no write for one of them.
_ROLLOUT_RECORD = re.compile(r'"rollout\.\w+":\s*"(?:[^"\\]|\\.)*"')
_NODE_VERSION = re.compile(r'\\"version\\":\s*\\"\d+\\"')


class Gate(FaultProxy):
    """Once a case has had its writes, the next one is refused, and from then on any other, as if the writer had died.

    A write counts if it changes a Node, the ledger, a Job or a pod in more than a time or a resource version. So a
    check, a lost race and a deadline that moves by a second do not, and the count is the same in each run. Nor does
    the journal count, which another reconciler empties at any time.
    """

    def __init__(self, cluster, before_write):
        super().__init__(cluster.plane)
        self.intercept = self._judge
        self.RequestHandlerClass = self._taking_turns(self.RequestHandlerClass)
        self._before_write = before_write
        self._client = cluster.client
        self._by_uid = {node["metadata"]["uid"]: name_of(node) for node in cluster.all(NODE)}
        self._writes = Counter()
        self._dead = set()
        self._turn = threading.RLock()
        self._under_way = None

    def writes(self, case):
        with self._turn:
            return self._writes[case]

    def has_stopped(self, case):
        return self.writes(case) >= writes_of(case)

    def _taking_turns(self, handler):
        gate = self

        class Handler(handler):
            def _write(self):
                with gate._turn:
                    try:
                        handler.do_POST(self)
                    finally:
                        gate._count()

            do_POST = do_PUT = do_PATCH = do_DELETE = _write

        return Handler

    def _judge(self, request):
        if not request.is_write:
            return None
        path = _target_of(request)
        before = self._stored_at(path) if _MATTERS.search(path) else None
        # A request to evict a pod need not name its node, and the ledger names every node.
        text = f"{path} {_ROLLOUT_RECORD.sub('', request.body.decode())} {'' if path.endswith(LEDGER) else before}"
        cases = {*CASE.findall(text), *(case for uid, case in self._by_uid.items() if uid in text)}
        if before and not _is_a_check(request):
            self._before_write(self)
            self._dead.update(filter(self.has_stopped, cases))
        if cases & self._dead:
            # Not a 5xx, which `reconcile` would wait out.
            return Refuse(403)
        self._under_way = (path, before, cases) if before else None
        return None

    def _count(self):
        if self._under_way:
            (path, before, cases), self._under_way = self._under_way, None
            if self._stored_at(path) != before:
                self._writes.update(cases)

    def _stored_at(self, path):
        try:
            obj = self._client.request("GET", path)
        except ApiError as error:
            if error.code != 404:
                raise
            return "nothing"
        annotations = annotations_of(obj) | {JOURNAL: None}
        parts = [labels_of(obj), annotations, is_deleting(obj), obj.get("spec"), obj.get("data")]
        return _NODE_VERSION.sub("", TIME.sub("", json.dumps(parts, sort_keys=True)))


def _is_a_check(request):
    return re.fullmatch(rb'\{"metadata": ?\{"resourceVersion": ?"\d+"\}\}', request.body)


def _target_of(request):
    if request.method == "POST" and request.path.endswith(("/jobs", "/configmaps")):
        return f"{request.path}/{name_of(json.loads(request.body))}"
    return request.path.removesuffix("/eviction")
