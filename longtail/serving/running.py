"""Opening the server's port, and running until a signal ends it."""

import ipaddress
import os
import signal
import socket

import uvicorn

from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.serving.app import build_app
from longtail.serving.service import Service

KEY_VARIABLE = "LONGTAIL_API_KEY"
# Longer than the minute for which proxies keep an idle connection, so that they close it first.
_KEEP_ALIVE_SECONDS = 75


def api_key() -> str | None:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise LongtailError(f"{KEY_VARIABLE} must be printable ASCII, to fit in a header")
    return key or None


def resolve(host: str, port: int, may_be_public: bool) -> tuple[socket.AddressFamily, tuple]:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        raise LongtailError(f"--host: {host!r} is not an address, such as 127.0.0.1") from None
    family, *_, address = min(found, key=lambda each: each[0])  # IPv4, if the name has both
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


def run(service: Service, listener: socket.socket, key: str | None) -> None:
    config = uvicorn.Config(
        build_app(service, key),
        access_log=False,  # it would hold any key in a query string
        log_level="error",
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has finished the requests in hand. That is no failure.
    signal.signal(signal.SIGTERM, server.handle_exit)
    host, port = listener.getsockname()[:2]
    for name, classes in service.attributes.items():
        log.info("%s is the probability of %s", name, " or ".join(classes))
    log.info(
        "serving the model %s at http://%s:%d, %s",
        service.fingerprint,
        f"[{host}]" if ":" in host else host,
        port,
        "to those with the API key" if key else "with no API key",
    )
    server.run([listener])
    service.queue.close()
