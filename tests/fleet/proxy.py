"""Stands between opfleet and a real server, and makes requests and replies go wrong."""

import http.client
import ssl
import threading
import urllib.parse
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Callable, Optional


@dataclass
class Exchange:
    """A request, and the ways to deal with it. Without an answer the connection is just closed."""
    handler: BaseHTTPRequestHandler
    port: int
    body: bytes

    @property
    def sql(self) -> str:
        query = urllib.parse.parse_qs(urllib.parse.urlsplit(self.handler.path).query)
        return query["query"][0] if "query" in query else self.body.decode()

    def inserts_into(self, table: str) -> bool:
        return self.sql.startswith("INSERT") and f".{table} " in self.sql

    def forward(self, only_bytes: Optional[int] = None) -> tuple[int, bytes]:
        """With `only_bytes`, the server gets the start of the body and then a closed socket."""
        server = http.client.HTTPConnection("127.0.0.1", self.port)
        try:
            server.request("POST", self.handler.path, self.body[:only_bytes],
                           dict(self.handler.headers))
            if only_bytes is not None:
                server.sock.shutdown(1)
            reply = server.getresponse()
            return reply.status, reply.read()
        except (OSError, http.client.HTTPException):
            return 502, b"no server"
        finally:
            server.close()

    def answer(self, status: int, body: bytes, length: Optional[int] = None) -> None:
        """A `length` of -1 gives none."""
        self.handler.send_response(status)
        self.handler.send_header("Connection", "close")
        if length != -1:
            self.handler.send_header("Content-Length", str(len(body) if length is None else length))
        self.handler.end_headers()
        self.handler.wfile.write(body)

    def relay(self) -> None:
        self.answer(*self.forward())


class Proxy:
    def __init__(self, port: int, certificate: Optional[Path] = None) -> None:
        self.behaviour: Callable[[Exchange], None] = Exchange.relay
        self.statements: list[str] = []
        self.bytes_received = 0
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self) -> None:
                self.close_connection = True
                exchange = Exchange(self, port,
                                    self.rfile.read(int(self.headers["Content-Length"])))
                proxy.statements.append(exchange.sql)
                proxy.bytes_received += len(self.requestline + str(self.headers))
                proxy.bytes_received += len(exchange.body)
                proxy.behaviour(exchange)

            def log_message(self, *_: object) -> None:
                pass

        class Server(ThreadingHTTPServer):
            def handle_error(self, *_: object) -> None:
                """Clients are killed on purpose."""

        self.server = Server(("127.0.0.1", 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self) -> None:
        self.server.shutdown()
        self.server.server_close()
