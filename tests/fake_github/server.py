"""HTTP/1.1 on loopback, with the ways in which a connection can go wrong."""

import contextlib
import itertools
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from .routing import Request


class Hangup(Exception):
    """Ends the connection: "cut" at once, "stall" when the client quits, "truncate" mid-reply."""

    def __init__(self, how, reply=None):
        self.how, self.reply = how, reply


class Listener:
    """Calls `serve(socket, number)` in a thread for each connection."""

    def __init__(self, serve):
        self._serve = serve
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=256)
        self.port = self._socket.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            for number in itertools.count():
                peer, _ = self._socket.accept()
                threading.Thread(target=self._run, args=(peer, number), daemon=True).start()

    def _run(self, peer, number):
        with peer, contextlib.suppress(OSError):
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._serve(peer, number)

    def close(self):
        self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()


def _encode(reply):
    body, headers = reply.body or b"", {}
    if reply.body is not None and not isinstance(reply.body, bytes):
        body = json.dumps(reply.body).encode()
        headers["Content-Type"] = "application/json; charset=utf-8"
    if "Transfer-Encoding" not in reply.headers:
        headers["Content-Length"] = len(body)
    headers |= reply.headers
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {reply.status} Status\r\n{head}\r\n".encode() + body


def http_listener(origin, answer, tls):
    """Serves `answer(Request) -> Reply`. `tls()` gives the context for a connection, or None."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def exchange(self):
            url = urlsplit(self.path)
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = self.rfile.read(int(headers.get("content-length", 0)))
            query = dict(parse_qsl(url.query, keep_blank_values=True))
            number = self.client_address
            try:
                reply = answer(
                    Request(origin, self.command, url.path, query, headers, body, number)
                )
                self.wfile.write(_encode(reply))
                self.close_connection = reply.headers.get("Connection") == "close"
            except Hangup as hangup:
                self.close_connection = True
                if hangup.how == "truncate":
                    self.wfile.write(_encode(hangup.reply)[:-1])
                if hangup.how == "stall":
                    self.rfile.read()

        do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = exchange

    def serve(peer, number):
        context = tls()
        with context.wrap_socket(peer, server_side=True) if context else peer as stream:
            Handler(stream, number, None)

    return Listener(serve)
