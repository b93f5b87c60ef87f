"""How uvicorn runs Callgate."""

import math
import multiprocessing
import os
import resource
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import uvicorn
from django.conf import settings
from django.db import connections
from uvicorn.supervisors import Multiprocess

from console.connections import GuardedConnection
from console.operation import logs

_MOST_DESCRIPTORS = 2**17


def listen(host: str, port: int) -> socket.socket:
    """Connections that come during start-up wait in its queue, so a link works as soon as it is printed."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise OSError(f"Cannot listen on {host}, port {port}. Try another --port. {error.strerror}") from None
    # Connections inherit it, so the kernel notices a client whose machine has gone.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def config_for(application: Any, workers: int = 1) -> uvicorn.Config:
    return uvicorn.Config(
        application,
        workers=workers,
        loop="uvloop",
        http=GuardedConnection,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        # A forwarded address is anyone's claim, and keys can be bound to addresses.
        proxy_headers=bool(settings.CALLGATE_TRUSTED_PROXIES),
        forwarded_allow_ips=settings.CALLGATE_TRUSTED_PROXIES,
        # Longer than load balancers keep an idle connection, so that they close it first.
        timeout_keep_alive=75,
        timeout_lame_duck=math.ceil(settings.CALLGATE_DRAIN_NOTICE_SECONDS),
        timeout_graceful_shutdown=math.ceil(settings.CALLGATE_DRAIN_SECONDS),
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

    def terminate_all(self) -> None:
        super().terminate_all()
        # Left open here, the port would take connections that no worker answers.
        for listener in self.sockets:
            listener.close()


def run(listener: socket.socket, workers: int) -> None:
    connections.close_all()
    _allow_many_connections()
    config = config_for("console.asgi:application", workers)
    if workers == 1:
        uvicorn.Server(config).run([listener])
        return
    with ExitStack() as stack:
        if settings.CALLGATE_METRICS_TOKEN:
            # Each worker counts into a file there, and any of them can add the files up.
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="callgate-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        _Supervisor(config, sockets=[listener]).run()


def follow_supervisor() -> None:
    """In a worker: drain and stop when the supervisor is killed, or the port would never come free."""

    def follow(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    if parent := multiprocessing.parent_process():
        logs.catch_the_rest()
        threading.Thread(target=follow, args=[parent], daemon=True).start()


def _allow_many_connections() -> None:
    """A stream takes two descriptors, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _MOST_DESCRIPTORS)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
