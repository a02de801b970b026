"""A proxy on loopback that ends TLS itself, and plays whichever issuer a request is for. It forwards nothing."""

from __future__ import annotations

import contextlib
import ssl
import subprocess
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


@dataclass
class Request:
    """What reached an issuer."""

    host: str
    method: str
    path: str
    headers: dict[str, str]
    body: str


@dataclass
class Reply:
    """What an issuer sends. The body comes in pieces, so that it can be slow or endless."""

    status: int
    pieces: Iterable[bytes]
    headers: dict[str, str] = field(default_factory=dict)


def make_certificates(folder: Path, hosts: Iterable[str]) -> None:
    """Writes `root.pem`, and `server.pem` with `server.key`, which that root has signed for `hosts`."""
    folder.mkdir(exist_ok=True)
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    root = ["-subj", "/CN=Test root", "-keyout", "root.key", "-out", "root.pem"]
    server = ["-subj", "/CN=Test", "-keyout", "server.key", "-out", "server.pem", "-CA", "root.pem"]
    server += ["-CAkey", "root.key", "-addext", "basicConstraints=CA:FALSE"]
    server += ["-addext", "subjectAltName=" + ",".join(f"DNS:{host}" for host in hosts)]
    for arguments in (root, server):
        subprocess.run([*new, *arguments], cwd=folder, check=True, capture_output=True)


class Proxy(ThreadingHTTPServer):
    """Set `play` to choose the replies, and `refuses` to turn every tunnel down."""

    def __init__(self, certificates: Path) -> None:
        super().__init__(("127.0.0.1", 0), Tunnel)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificates / "server.pem", certificates / "server.key")
        self.play: Callable[[Request], Reply] = lambda _: Reply(500, [])
        self.refuses = False
        self.requests: list[Request] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Tunnel(BaseHTTPRequestHandler):
    """One connection: a CONNECT, and then one request inside TLS."""

    server: Proxy
    host = ""

    def do_CONNECT(self) -> None:
        """Takes the place of the host that was asked for."""
        self.host = self.path.removesuffix(":443")
        self.send_response(403 if self.server.refuses else 200)
        self.end_headers()
        if not self.server.refuses:
            # A client that turns the certificate down, or has read enough, hangs up.
            with contextlib.suppress(OSError), self.server.tls.wrap_socket(self.connection, server_side=True) as tls:
                self.rfile, self.wfile = tls.makefile("rb"), tls.makefile("wb")
                self.handle_one_request()
                self.wfile.close()
                tls.unwrap()
        self.wfile = self.rfile = Path("/dev/null").open("r+b")  # noqa: SIM115
        self.close_connection = True

    def do_GET(self) -> None:
        """Notes the request, and plays its reply."""
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.host, self.command, self.path, headers, body)
        self.server.requests.append(request)
        reply = self.server.play(request)
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in reply.pieces:
            self.wfile.write(piece)
            self.wfile.flush()

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        """Stays quiet."""
