"""Counts what passes between clients and the scratch PostgreSQL server. Clients must not ask for TLS."""

from __future__ import annotations

import socket
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from scripts.scratch_postgres import HOST

STARTUP, QUERY, EXECUTE, SYNC, FLUSH, DATA_ROW = b"", b"Q", b"E", b"S", b"H", b"D"


@dataclass
class Traffic:
    round_trips: int = 0
    statements: int = 0
    rows: int = 0


def relay(source: socket.socket, sink: socket.socket, counts: Counter[bytes], has_startup: bool) -> None:
    """Counts each message before passing it on, so the counts are whole once a client has its answer."""
    with suppress(OSError), source.makefile("rb") as stream:
        type_length = 0 if has_startup else 1  # the first message of a client has no type
        while len(header := stream.read(type_length + 4)) == type_length + 4:
            counts[header[:type_length]] += 1
            sink.sendall(header + stream.read(int.from_bytes(header[type_length:]) - 4))
            type_length = 1
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


class CountingProxy:
    def __init__(self, server_port: int) -> None:
        self._server_port = server_port
        self._listener = socket.create_server((HOST, 0))
        self.port: int = self._listener.getsockname()[1]
        # A counter for each direction of each connection, so that no two threads add to the same one.
        self._sent: list[Counter[bytes]] = []
        self._received: list[Counter[bytes]] = []
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        sent, received = Counter[bytes](), Counter[bytes]()
        self._sent.append(sent)
        self._received.append(received)
        with client, socket.create_connection((HOST, self._server_port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = threading.Thread(target=relay, args=[server, client, received, False], daemon=True)
            answers.start()
            relay(client, server, sent, True)
            answers.join()

    @contextmanager
    def counting(self) -> Iterator[Traffic]:
        """The result is filled in at the end of the block."""
        for counts in self._sent + self._received:
            counts.clear()
        traffic = Traffic()
        yield traffic
        # The server holds back its answers until one of these arrives, so a client can wait for no others.
        traffic.round_trips = sum(sent[type_] for sent in self._sent for type_ in (STARTUP, QUERY, SYNC, FLUSH))
        traffic.statements = sum(sent[QUERY] + sent[EXECUTE] for sent in self._sent)
        traffic.rows = sum(received[DATA_ROW] for received in self._received)

    def close(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # wakes the thread that accepts
        self._listener.close()
