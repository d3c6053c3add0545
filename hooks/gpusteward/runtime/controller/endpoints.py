"""/healthz, /readyz and /metrics."""

import logging
import socket
import threading
from http.server import ThreadingHTTPServer
from socketserver import TCPServer

from prometheus_client import MetricsHandler

from gpusteward.runtime.controller.loop import Controller
from gpusteward.runtime.controller.metrics import registry_of
from gpusteward.runtime.errors import Problem

log = logging.getLogger(__name__)


class Endpoints(ThreadingHTTPServer):
    def __init__(self, controller: Controller, address: str, port: int) -> None:
        self.controller = controller
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        try:
            super().__init__((address, port), _Handler.factory(registry_of(controller)))
        except OSError as error:
            raise Problem(f"cannot listen on {address} port {port}: {error.strerror}") from error
        threading.Thread(target=self.serve_forever, args=(0.1,), name="endpoints", daemon=True).start()

    def server_bind(self) -> None:
        # HTTPServer would look up its own name in DNS, which is slow if a NetworkPolicy blocks DNS.
        TCPServer.server_bind(self)

    def handle_error(self, *_: object) -> None:
        # The default would print a plain traceback in the middle of the JSON log.
        log.warning("a probe or a scrape was not answered", exc_info=True)

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(MetricsHandler):
    """Adds the two probes to prometheus_client's handler, which serves /metrics and logs no requests."""

    server: Endpoints
    timeout = 10

    def do_GET(self) -> None:
        probes = {"/healthz": self.server.controller.why_not_alive, "/readyz": self.server.controller.why_not_ready}
        path = self.path.partition("?")[0]
        if path == "/metrics":
            super().do_GET()
        elif path in probes:
            reasons = probes[path]()
            self._reply(503 if reasons else 200, "".join(f"{line}\n" for line in reasons or ["ok"]).encode())
        else:
            self._reply(404, b"not found\n")

    def _reply(self, code: int, body: bytes) -> None:
        self.send_response(code)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
