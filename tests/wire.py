"""Clients and web servers that misbehave, on loopback."""

import contextlib
import http.server
import itertools
import socket
import threading
from urllib.parse import urlsplit

from server import TOKEN


def connect(port, sent=b"", receive_bytes=None):
    client = socket.socket()
    if receive_bytes:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_bytes)
    client.settimeout(120)
    client.connect(("127.0.0.1", port))
    client.sendall(sent)
    return client


def http_port(server):
    return urlsplit(server.url).port


def post_head(path, length, *more):
    lines = [f"POST {path} HTTP/1.1", "Host: test", f"Authorization: Token {TOKEN}"]
    return "\r\n".join([*lines, f"Content-Length: {length}", *more, "", ""]).encode()


def read_to_end(client):
    """All that comes before the server closes the connection."""
    received = bytearray()
    with client, contextlib.suppress(ConnectionResetError):
        while chunk := client.recv(1 << 16):
            received += chunk
    return bytes(received)


class Faulty(http.server.ThreadingHTTPServer):
    """Each path has its fault, until `cure` is set to what all of them should give."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.cure, self.closing, self.referrers = None, threading.Event(), []
        threading.Thread(target=self.serve_forever, args=[0.05]).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.referrers.append(self.headers["Referer"])
        with contextlib.suppress(ConnectionError):
            match urlsplit(self.path).path.rsplit("/")[-1]:
                case _ if self.server.cure:
                    self.send([self.server.cure])
                case "hang":
                    self.server.closing.wait()
                case "loop":
                    self.send([], 302, Location="/loop")
                case "empty":
                    self.send([])
                case "rubbish":
                    self.send([b"<html>Sign in</html>"])
                case "endless":
                    self.send(itertools.repeat(b" " * (1 << 20)))
                case "crowd":
                    self.send([b"\x12\x00" * 300_000])

    def send(self, chunks, status=200, **headers):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass
