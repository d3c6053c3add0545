"""The one endpoint of a kubelet that the sandbox serves: the logs of our own pods."""

import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from gpusteward.runtime.kube.kinds import POD
from gpusteward.runtime.kube.objects import Obj
from gpusteward_sandbox.sandbox import Sandbox


@contextmanager
def serving_logs(sandbox: Sandbox) -> Iterator[Obj]:
    """Yields the fields of a Node's status that make the API server fetch logs from this server."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            _, _, namespace, name, _ = self.path.split("/", 4)
            pod = sandbox.get(POD, name, namespace)
            self.send_response(200 if pod else 404)
            self.end_headers()
            self.wfile.write(sandbox.kubelet.log_of(pod).encode() if pod else b"")

        def log_message(self, format: str, *args: object) -> None:
            pass

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(sandbox.plane.folder / "server.crt", sandbox.plane.folder / "server.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {
                "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_port}},
            }
        finally:
            server.shutdown()
