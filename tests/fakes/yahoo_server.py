"""An HTTPS proxy on loopback that answers every request itself, and forwards none.

So yfinance and curl run unchanged, in this process or a child, with Yahoo's real host names and
the cookies that belong to them.
"""

import json
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Request(NamedTuple):
    host: str
    path: str
    query: dict
    cookies: str
    body: bytes


class Reply(NamedTuple):
    status: int
    body: str | dict
    cookie: str | None = None


@contextmanager
def proxy_to(answer):
    """Gives the environment variables that send a process's HTTPS to `answer(Request)`."""
    with TemporaryDirectory() as folder, ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        (certificate := Path(folder, "yahoo.pem")).write_bytes(_self_signed())
        server.tls, server.answer = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), answer
        server.tls.load_cert_chain(certificate)
        server.socket.listen(128)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        proxy = f"http://127.0.0.1:{server.server_port}"
        try:
            yield {
                "https_proxy": proxy,
                "no_proxy": "127.0.0.1,localhost",
                "REQUESTS_CA_BUNDLE": str(certificate),
            }
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        # The client may have timed out.
        with suppress(OSError), self.server.tls.wrap_socket(self.request, server_side=True) as tls:
            _Handler(tls, self.client_address, self.server)

    def reply(self):
        url, header = urlsplit(self.path), self.headers.get
        sent = self.rfile.read(int(header("Content-Length", 0)))
        query = dict(parse_qsl(url.query))
        request = Request(header("Host"), unquote(url.path), query, header("Cookie", ""), sent)
        status, body, cookie = Reply(*self.server.answer(request))
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        if cookie:
            self.send_header("Set-Cookie", cookie)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = reply  # noqa: N815

    def log_message(self, *_):
        pass


def _self_signed():
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=Fake Yahoo")
    names = ["*.yahoo.com", "*.finance.yahoo.com", "*.media.yahoo.com"]
    hosts = x509.SubjectAlternativeName(map(x509.DNSName, names))
    valid = datetime(2020, 1, 1, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *valid)
    certificate = builder.add_extension(hosts, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    return certificate.public_bytes(pem) + private
