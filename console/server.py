"""How uvicorn runs Callgate."""

import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import uvicorn
from django.db import connections
from uvicorn.supervisors import Multiprocess


def listen(host: str, port: int) -> socket.socket:
    """Connections that come during start-up wait in its queue, so a link works as soon as it is printed."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise OSError(f"Cannot listen on {host}, port {port}. Try another --port. {error.strerror}") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def config_for(application: Any, workers: int = 1) -> uvicorn.Config:
    return uvicorn.Config(
        application,
        workers=workers,
        loop="uvloop",
        http="httptools",
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        # A forwarded address is anyone's claim, and keys can be bound to addresses.
        proxy_headers=False,
        # Longer than load balancers keep an idle connection, so that they close it first.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=10,
        # On a busy machine a process can take longer than the default to start.
        timeout_worker_healthcheck=30,
    )


@contextmanager
def until_stopped() -> Iterator[None]:
    """SIGTERM and Ctrl-C both unwind the block, and neither is an error."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


class _Supervisor(Multiprocess):
    def init_processes(self) -> None:
        # They inherit this, so a Ctrl-C while they are still importing is left to us, and prints no traceback.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        super().init_processes()
        signal.signal(signal.SIGINT, handler)


def run(listener: socket.socket, workers: int) -> None:
    connections.close_all()
    config = config_for("console.asgi:application", workers)
    if workers == 1:
        uvicorn.Server(config).run([listener])
    else:
        _Supervisor(config, sockets=[listener]).run()
