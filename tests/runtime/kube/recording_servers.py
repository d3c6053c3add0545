"""Servers on loopback that record how a client arrives: as which user, and through which proxy."""

import base64
import json
import select
import socket
import ssl
import struct
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


def jwt(subject, expires):
    claims = base64.urlsafe_b64encode(json.dumps({"sub": subject, "exp": expires}).encode()).decode().rstrip("=")
    return f"e30.{claims}.c2ln"


RENEWED = jwt("renewed", 2**33)


class RecordingServer(ThreadingHTTPServer):
    """Appends each request to `seen`. Acts as an API server, OIDC issuer and HTTP proxy, or as a SOCKS proxy."""

    def __init__(self, name, seen, pki=None, socks=False):
        super().__init__(("127.0.0.1", 0), _Socks if socks else _Http)
        self.name, self.seen, self.tls = name, seen, None
        self.url = f"{'socks5' if socks else 'https' if pki else 'http'}://127.0.0.1:{self.server_port}"
        if pki:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(pki / "server.crt", pki / "server.key")
            self.tls.load_verify_locations(pki / "ca.crt")
            self.tls.verify_mode = ssl.CERT_OPTIONAL
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def finish_request(self, request, client_address):
        with suppress(OSError), self.tls.wrap_socket(request, server_side=True) if self.tls else request as connection:
            super().finish_request(connection, client_address)

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Http(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path
        if path.endswith("/openid-configuration"):
            return self._answer(200, {"token_endpoint": f"{self.server.url}{path.partition('/.well')[0]}/token"})
        record = {"at": self.server.name + path.removesuffix("/version")}
        if authorization := self.headers["Authorization"]:
            record["as"] = _readable(authorization)
        if self.server.tls and (certificate := self.connection.getpeercert()):
            record["certificate"] = certificate["subject"][0][0][1].removeprefix("gpusteward-sandbox-")
        for name in {name.lower() for name in self.headers if name.lower().startswith("impersonate-")}:
            record[name] = [value.encode("latin-1").decode() for value in self.headers.get_all(name)]
        self.server.seen.append(record)
        return self._answer(401 if "revoked" in record.get("as", "") else 200, {"gitVersion": "v1.34.0"})

    def do_POST(self):
        """The issuer under /form wants the client's secret in the form, and any other in a header."""
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self.path.startswith("/form"):
            is_known = (form.get("client_id"), form.get("client_secret")) == ("cli", "secret word")
        else:
            is_known = _readable(self.headers.get("Authorization", "")) == "cli:secret+word"
        if is_known and (form["grant_type"], form["refresh_token"]) == ("refresh_token", "first"):
            return self._answer(200, {"access_token": "x", "id_token": RENEWED, "refresh_token": "second"})
        return self._answer(400, {"error": "invalid_grant", "error_description": f"no such {form['refresh_token']}"})

    def do_CONNECT(self):
        host, _, port = self.path.rpartition(":")
        login = _readable(self.headers.get("Proxy-Authorization", ""))
        self.server.seen.append({"via": self.server.name, "to": host, "login": login})
        self.send_response(200)
        self.end_headers()
        _relay(self.connection, int(port))

    def _answer(self, code, body):
        data = json.dumps(body).encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format, *args):
        """Requests are recorded in `seen` instead."""


class _Socks(BaseHTTPRequestHandler):
    def handle(self):
        def counted():
            return self.rfile.read(self.rfile.read(1)[0])

        self.rfile.read(1)
        login = ""
        if 2 in counted():
            self.wfile.write(b"\5\2")
            self.rfile.read(1)
            login = f"{counted().decode()}:{counted().decode()}"
            self.wfile.write(b"\1\0")
        else:
            self.wfile.write(b"\5\0")
        is_name = self.rfile.read(4)[3] == 3
        host = counted().decode() if is_name else socket.inet_ntoa(self.rfile.read(4))
        (port,) = struct.unpack("!H", self.rfile.read(2))
        self.server.seen.append({"via": self.server.name, "to": host, "login": login})
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        _relay(self.connection, port)


def _relay(client, port):
    """Whatever host was asked for, it is on loopback."""
    with socket.create_connection(("127.0.0.1", port)) as server:
        while True:
            for source in select.select([client, server], [], [])[0]:
                if not (data := source.recv(65536)):
                    return
                (server if source is client else client).sendall(data)


def _readable(authorization):
    scheme, _, value = authorization.partition(" ")
    return base64.b64decode(value).decode() if scheme == "Basic" else value
