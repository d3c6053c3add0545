"""A proxy on loopback, in front of the sandbox's API server, that injects faults."""

import http.client
import json
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from gpusteward_sandbox.controlplane import ControlPlane


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: str
    body: bytes

    @property
    def is_watch(self) -> bool:
        return "watch=true" in self.query

    @property
    def is_write(self) -> bool:
        """Whether it changes anything but a Lease."""
        return self.method != "GET" and "/leases" not in self.path and "dryRun=" not in self.query


@dataclass(frozen=True)
class Refuse:
    """Answers with an error, without asking the server."""

    code: int
    retry_after: int | None = None


@dataclass(frozen=True)
class DropReply:
    """Lets the server process the request, calls `then`, and closes the connection in place of the reply."""

    then: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Rewrite:
    """Passes the request on with another query."""

    query: str


Fault = Refuse | DropReply | Rewrite


class FaultProxy(ThreadingHTTPServer):
    """`intercept` sees each request before the server does. It may change the cluster first, and may return a fault."""

    request_queue_size = 128

    def __init__(self, plane: ControlPlane) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        # No credential is sent over plain HTTP.
        front = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        front.load_cert_chain(plane.folder / "server.crt", plane.folder / "server.key")
        self.socket = front.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"https://127.0.0.1:{self.server_port}"
        self.intercept: Callable[[Request], Fault | None] = lambda request: None
        self.requests: list[Request] = []
        self.upstream = urlsplit(plane.url).netloc
        self.tls = ssl.create_default_context(cafile=plane.folder / "ca.crt")
        self.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self.connections: set[socket.socket] = set()
        self.stalled: set[socket.socket] = set()
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def stall_connections(self) -> None:
        """Open connections stay open and carry nothing more. New ones work."""
        self.stalled |= self.connections.copy()

    def cut_connections(self) -> None:
        for connection in self.connections.copy():
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def server_close(self) -> None:
        self.closing.set()
        self.shutdown()
        self.cut_connections()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    server: FaultProxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        self._upstream = http.client.HTTPSConnection(self.server.upstream, context=self.server.tls, timeout=120)
        with closing(self._upstream), suppress(OSError, http.client.HTTPException):
            super().handle()
        self.server.connections.discard(self.connection)

    def _forward(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self._wait_if_stalled()
        path, _, query = self.path.partition("?")
        self.server.requests.append(request := Request(self.command, path, query, body))
        fault = self.server.intercept(request)
        if isinstance(fault, Refuse):
            self._refuse(fault)
            return
        target = f"{path}?{fault.query}" if isinstance(fault, Rewrite) else self.path
        self._upstream.request(self.command, target, body, dict(self.headers))
        reply = self._upstream.getresponse()
        if isinstance(fault, DropReply):
            fault.then()
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name in ("Content-Type", "Content-Encoding", "Retry-After"):
            if value := reply.getheader(name):
                self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while True:
            chunk = reply.read1(65536)
            self._wait_if_stalled()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            if not chunk:
                reply.close()
                return

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _forward

    def _refuse(self, fault: Refuse) -> None:
        body = json.dumps({"kind": "Status", "code": fault.code, "message": f"injected {fault.code}"}).encode()
        self.send_response(fault.code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if fault.retry_after is not None:
            self.send_header("Retry-After", str(fault.retry_after))
        self.end_headers()
        self.wfile.write(body)

    def _wait_if_stalled(self) -> None:
        if self.connection in self.server.stalled:
            self.server.closing.wait()
            raise ConnectionAbortedError

    def log_message(self, format: str, *args: object) -> None:
        """`FaultProxy.requests` is the log."""
