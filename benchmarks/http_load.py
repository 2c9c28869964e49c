"""A light HTTP client for loading a server on loopback, whose cores it has to share."""

import asyncio
import json
import re
import time
from collections.abc import Iterable
from typing import NamedTuple


class Reply(NamedTuple):
    status: int  # 0 if the connection failed
    body: bytes
    seconds: float
    has_retry_after: bool


class Caller:
    """Keeps its connections open, and opens another whenever all are busy."""

    def __init__(self, port: int, route: str = "/predict") -> None:
        self._port, self._route = port, route
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def call(self, text: str) -> Reply:
        body, start = json.dumps({"texts": [text]}), time.perf_counter()
        lines = [f"POST {self._route} HTTP/1.1", "Host: 127.0.0.1", f"Content-Length: {len(body)}"]
        request = "\r\n".join([*lines, "Content-Type: application/json", "", body]).encode()
        try:
            reader, writer = await self._connection()
            writer.write(request)
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            content = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        except (OSError, EOFError):
            return Reply(0, b"", time.perf_counter() - start, False)
        self._idle.append((reader, writer))
        return Reply(int(head[9:12]), content, time.perf_counter() - start, b"retry-after" in head)

    async def _connection(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        while self._idle:
            if not (connection := self._idle.pop())[0].at_eof():
                return connection
        return await asyncio.open_connection("127.0.0.1", self._port)

    async def with_clients(self, clients: int, texts: list[str]) -> tuple[list[Reply], float]:
        """The replies and their rate, when each client sends its next text as it is answered."""
        replies, waiting = dict[int, Reply](), iter(enumerate(texts))

        async def client() -> None:
            for row, text in waiting:
                replies[row] = await self.call(text)

        start = time.perf_counter()
        await asyncio.gather(*(client() for _ in range(clients)))
        return [replies[row] for row in sorted(replies)], len(texts) / (time.perf_counter() - start)

    async def at_rate(self, rate: float, texts: Iterable[str]) -> list[Reply]:
        """Send the texts on a fixed schedule, whether or not the server keeps up."""
        replies, start = list[Reply](), time.perf_counter()

        async def send(text: str) -> None:
            replies.append((await self.call(text))._replace(body=b""))

        async with asyncio.TaskGroup() as group:
            for number, text in enumerate(texts):
                if (early := start + number / rate - time.perf_counter()) > 0:
                    await asyncio.sleep(early)
                group.create_task(send(text))
        return replies
