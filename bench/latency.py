"""Puts the scratch PostgreSQL server a network away."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from unittest.mock import patch

from scripts.scratch_postgres import HOST


async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float) -> None:
    """Delays each piece by itself, so that pipelined messages wait side by side as they would on a wire."""
    loop = asyncio.get_running_loop()
    with suppress(ConnectionError):
        while piece := await reader.read(1 << 16):
            if delay:
                loop.call_later(delay, writer.write, piece)
            else:
                writer.write(piece)
    await asyncio.sleep(delay)
    writer.close()


@cache
def proxy_port(server_port: int, delay: float) -> int:
    async def serve(client_reader: asyncio.StreamReader, client_writer: asyncio.StreamWriter) -> None:
        server_reader, server_writer = await asyncio.open_connection(HOST, server_port)
        await asyncio.gather(relay(client_reader, server_writer, delay), relay(server_reader, client_writer, 0))

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(serve, HOST, 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return int(server.sockets[0].getsockname()[1])


@contextmanager
def added_latency(seconds: float) -> Iterator[None]:
    """Processes started inside pay this much more for each round trip."""
    changed = {"PGPORT": str(proxy_port(int(os.environ["PGPORT"]), seconds))} if seconds else {}
    with patch.dict(os.environ, changed):
        yield
