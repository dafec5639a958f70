"""Counts what passes between clients and the scratch PostgreSQL server. Clients must not ask for TLS."""

from __future__ import annotations

import socket
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from select import select

from scripts.scratch_postgres import HOST

STARTUP, QUERY, EXECUTE, SYNC, DATA_ROW, READY = b"", b"Q", b"E", b"S", b"D", b"Z"
ROUND_TRIP = b"round trip"
# A client sends a long pipeline in pieces, and the server might answer one before the next has come.
PIECE_BYTES = 8192
NEXT_PIECE_SECONDS = 0.2


@dataclass
class Traffic:
    round_trips: int = 0
    statements: int = 0
    rows: int = 0


class Conversation:
    """One connection. Each message is counted before it is passed on, so the counts are whole with the answer."""

    def __init__(self) -> None:
        # A counter for each direction, so that no two threads add to the same one.
        self.sent = Counter[bytes]()
        self.received = Counter[bytes]()
        self.is_counted = False
        self._asked = self._answered = 0

    def relay_requests(self, client: socket.socket, server: socket.socket) -> None:
        """A round trip begins when the client speaks with all of its earlier requests answered."""
        pending = bytearray()
        type_length = 0  # the first message has no type
        while piece := client.recv(1 << 20):
            while self.is_counted and len(piece) >= PIECE_BYTES and select([client], [], [], NEXT_PIECE_SECONDS)[0]:
                if not (more := client.recv(1 << 20)):
                    break
                piece += more
            self.sent[ROUND_TRIP] += self._asked == self._answered
            pending += piece
            while len(pending) >= (end := type_length + max(4, int.from_bytes(pending[type_length : type_length + 4]))):
                kind = bytes(pending[:type_length])
                self.sent[kind] += 1
                self._asked += kind in (STARTUP, QUERY, SYNC)
                del pending[:end]
                type_length = 1
            server.sendall(piece)

    def relay_replies(self, server: socket.socket, client: socket.socket) -> None:
        with server.makefile("rb") as stream:
            while len(header := stream.read(5)) == 5:
                self.received[header[:1]] += 1
                self._answered += header[:1] == READY
                client.sendall(header + stream.read(int.from_bytes(header[1:]) - 4))


def until_closed(
    relay: Callable[[socket.socket, socket.socket], None], source: socket.socket, sink: socket.socket
) -> None:
    with suppress(OSError):
        relay(source, sink)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


class CountingProxy:
    def __init__(self, server_port: int) -> None:
        self._server_port = server_port
        self._listener = socket.create_server((HOST, 0))
        self.port: int = self._listener.getsockname()[1]
        self._conversations: list[Conversation] = []
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        conversation = Conversation()
        self._conversations.append(conversation)
        with client, socket.create_connection((HOST, self._server_port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = threading.Thread(
                target=until_closed, args=[conversation.relay_replies, server, client], daemon=True
            )
            answers.start()
            until_closed(conversation.relay_requests, client, server)
            answers.join()

    @contextmanager
    def counting(self) -> Iterator[Traffic]:
        """The result is filled in at the end of the block."""
        for conversation in self._conversations:
            conversation.sent.clear()
            conversation.received.clear()
            conversation.is_counted = True
        traffic = Traffic()
        yield traffic
        for conversation in self._conversations:
            conversation.is_counted = False
            traffic.round_trips += conversation.sent[ROUND_TRIP]
            traffic.statements += conversation.sent[QUERY] + conversation.sent[EXECUTE]
            traffic.rows += conversation.received[DATA_ROW]

    def close(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # wakes the thread that accepts
        self._listener.close()
