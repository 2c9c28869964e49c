"""Listening, and closing the connections of clients that would hold the server up.

uvicorn has no time limit for a silent connection, and its limit on connections refuses the newest.
Here, as in nginx, the connection that has kept the server waiting longest makes way for a new one.
"""

import asyncio
import ipaddress
import os
import resource
import socket
import time
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from longtail.core.errors import LongtailError

KEY_VARIABLE = "LONGTAIL_API_KEY"
MOST_CONNECTIONS = 1000
# Longer than the minute for which proxies keep an idle connection, so that they close it first.
IDLE_SECONDS = 75
GRACE_SECONDS = 5  # after SIGTERM; Docker kills after 10
# asyncio accepts this many on each turn of its loop, and takes four turns to close as many others.
_ACCEPTED_AT_ONCE = 8
_SPARE_FILES = 4 * _ACCEPTED_AT_ONCE + 64


def resolve(host: str, port: int, may_be_public: bool) -> tuple[socket.AddressFamily, tuple]:
    try:
        addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        raise LongtailError(f"--host: {host!r} is not an address, such as 127.0.0.1") from None
    family, *_, address = min(addresses, key=lambda each: each[0])  # IPv4, if the name has both
    if not (may_be_public or ipaddress.ip_address(address[0]).is_loopback):
        raise LongtailError(
            f"other machines could call a server at {host}; set {KEY_VARIABLE} to the key that "
            "they must send, or give --allow-no-key"
        )
    return family, address


def listen(family: socket.AddressFamily, address: tuple) -> socket.socket:
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise LongtailError(
            f"cannot listen at {address[0]}, port {address[1]} ({os.strerror(error.errno or 0)}); "
            "choose another --host or --port"
        ) from None
    # Connections inherit this. Without it, a reply's body can wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _most_connections() -> int:
    """asyncio stops accepting for a second whenever the process runs out of files."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return min(MOST_CONNECTIONS, max(_ACCEPTED_AT_ONCE, files - _SPARE_FILES))


class _Connection(H11Protocol):
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_waiting()
        if len(self.connections) > _most_connections():
            connections: set[Any] = self.connections
            slowest = min(filter(_Connection._waits, connections), key=lambda each: each.since)
            connections.remove(slowest)
            slowest.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._timer:
            self._timer.cancel()

    def on_response_complete(self) -> None:
        self._start_waiting()
        super().on_response_complete()

    def _waits(self) -> bool:
        """Whether it waits for the client to send a request or to read a reply."""
        return self._is_idle() or self.cycle.more_body

    def _is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete or self.flow.write_paused

    def _start_waiting(self) -> None:
        if self._timer:
            self._timer.cancel()
        self.since = time.monotonic()
        self._timer = self.loop.call_later(IDLE_SECONDS, self._expire)

    def _expire(self) -> None:
        if self._is_idle():
            self.transport.abort()  # `close` would wait for the client to read
        else:
            self._start_waiting()


class Server(uvicorn.Server):
    def __init__(self, app: ASGIApp) -> None:
        config = uvicorn.Config(
            app,
            loop="asyncio",
            http=_Connection,
            ws="none",
            access_log=False,  # it would hold any key in a query string
            log_level="error",
            proxy_headers=False,
            backlog=_ACCEPTED_AT_ONCE,
            timeout_keep_alive=IDLE_SECONDS,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or []:
            listener.listen(socket.SOMAXCONN)  # asyncio took `backlog` for the kernel's queue too

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn's own time limit would log a traceback for each request that it cuts off.
        asyncio.get_running_loop().call_later(GRACE_SECONDS, self._close_all)
        await super().shutdown(sockets)

    def _close_all(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()
