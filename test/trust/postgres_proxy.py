"""A proxy for the scratch PostgreSQL server that breaks a connection at a chosen message of the protocol."""

import os
import select
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from scripts.scratch_postgres import HOST

# The message and all after it never reach the server, or never reach the client.
REQUEST, REPLY = "request", "reply"
# The client is cut off, and the server gets the message and those sent with it later, when the client is back.
LATE = "late request"


@dataclass
class Cut:
    where: str
    messages_before: int
    afterwards: object = None  # called before the client can notice
    has_struck: bool = False


class Stream:
    """One direction of a connection."""

    def __init__(self, sink, cuts):
        self.sink, self.cuts, self.buffer = sink, cuts, b""
        self.type_length = 0 if REQUEST in cuts else 1  # the client's first message has no type

    def take_message(self):
        header = self.type_length + 4
        length = self.type_length + int.from_bytes(self.buffer[self.type_length : header])
        if len(self.buffer) < max(header, length):
            return None
        message, self.buffer, self.type_length = self.buffer[:length], self.buffer[length:], 1
        return message


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        client = self.request
        with suppress(ConnectionError), socket.create_connection((HOST, self.server.upstream_port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            streams = {client: Stream(server, (REQUEST, LATE)), server: Stream(client, (REPLY,))}
            while True:
                for source in select.select(list(streams), [], [])[0]:
                    data = source.recv(1 << 16)
                    if not data or not self.forward(streams[source], data):
                        return self.hang_up(server)

    def forward(self, stream, data):
        stream.buffer += data
        passed = b""
        while message := stream.take_message():
            if cut := self.server.count(stream):
                stream.sink.sendall(passed)
                self.strike(cut, stream.sink, message + stream.buffer)
                return False
            passed += message
        stream.sink.sendall(passed)
        return True

    def strike(self, cut, sink, withheld):
        if cut.afterwards:
            cut.afterwards()
        if cut.where == LATE:
            self.request.shutdown(socket.SHUT_RDWR)
            time.sleep(0.05)
            sink.sendall(withheld)

    def hang_up(self, server):
        """The server reads all that it was sent, and may commit, while the client is already reconnecting."""
        with suppress(OSError):
            self.request.shutdown(socket.SHUT_RDWR)
        with suppress(OSError):
            server.shutdown(socket.SHUT_WR)
            while server.recv(1 << 16):
                pass


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__((HOST, 0), Relay)
        self.upstream_port = int(os.environ["PGPORT"])
        self._cut, self._lock = None, threading.Lock()
        self.counts = {REQUEST: 0, REPLY: 0}

    def count(self, stream):
        """Returns the cut if it is due."""
        with self._lock:
            self.counts[stream.cuts[0]] += 1
            cut = self._cut
            if not cut or cut.has_struck or cut.where not in stream.cuts:
                return None
            cut.has_struck = self.counts[stream.cuts[0]] > cut.messages_before
            return cut if cut.has_struck else None

    @contextmanager
    def watching(self, cut=None):
        """Counts messages from here on."""
        with self._lock:
            self._cut, self.counts = cut, {REQUEST: 0, REPLY: 0}
        try:
            yield
        finally:
            self._cut = None
