"""The one way out: a pooled HTTP client that dials only addresses that the guard has passed."""

import asyncio
import socket
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache, partial

import aiohttp
from django.conf import settings
from yarl import URL

from firewall.net import guard

_CONNECT_SECONDS = 10


class Client:
    """Make it inside the event loop that will use it."""

    def __init__(self) -> None:
        self._direct = _session(is_proxy=False)
        self._proxied = _session(is_proxy=True)

    async def request(
        self, method: str, url: URL, headers: Mapping[str, str], body: bytes | None
    ) -> aiohttp.ClientResponse:
        """Returns once the reply's headers have come. Redirects are not followed."""
        proxy = _proxy_for(url.scheme, url.raw_authority)
        if proxy:
            await _check_resolved(url)
        session = self._proxied if proxy else self._direct
        return await session.request(method, url, headers=headers, data=body, proxy=proxy, allow_redirects=False)

    async def close(self) -> None:
        await self._direct.close()
        await self._proxied.close()


def _session(*, is_proxy: bool) -> aiohttp.ClientSession:
    silence = settings.CALLGATE_UPSTREAM_TIMEOUT
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, socket_factory=partial(_guarded_socket, is_proxy=is_proxy)),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=min(_CONNECT_SECONDS, silence), sock_read=silence),
        cookie_jar=aiohttp.DummyCookieJar(),
    )


def _guarded_socket(address: aiohttp.AddrInfoType, *, is_proxy: bool) -> socket.socket:
    """Runs after resolution, on the very address that is dialled next."""
    family, kind, protocol, _, endpoint = address
    guard.check_address(str(endpoint[0]), is_proxy=is_proxy)
    return socket.socket(family, kind, protocol)


@lru_cache(maxsize=1024)
def _proxy_for(scheme: str, authority: str) -> str | None:
    # aiohttp's own `trust_env` reads the environment on every request, and would send .netrc credentials too.
    proxy = None if urllib.request.proxy_bypass(authority) else urllib.request.getproxies().get(scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


async def _check_resolved(url: URL) -> None:
    """The proxy does the dialling, so check what the name means here. A name that only it can resolve is left to it."""
    host = url.raw_host or ""
    guard.check_host(host)
    with suppress(socket.gaierror):
        for *_, endpoint in await asyncio.get_running_loop().getaddrinfo(host, url.port, type=socket.SOCK_STREAM):
            guard.check_address(str(endpoint[0]))
