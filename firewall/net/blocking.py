"""The guarded client, for libraries that are written against `requests`."""

import asyncio
from io import BytesIO
from typing import Any

import aiohttp
import requests
from asgiref.sync import async_to_sync
from requests.adapters import BaseAdapter
from yarl import URL

from firewall.net.client import Client

_SECONDS = 10
_MAX_REPLY_BYTES = 1024 * 1024


def session() -> requests.Session:
    guarded = requests.Session()
    # The client finds the proxy itself, and must not send .netrc credentials.
    guarded.trust_env = False
    for scheme in ("http://", "https://"):
        guarded.mount(scheme, _Transport())
    return guarded


class _Transport(BaseAdapter):
    def send(self, request: requests.PreparedRequest, *args: Any, **kwargs: Any) -> requests.Response:
        try:
            return async_to_sync(_fetch)(request)
        except aiohttp.ClientConnectorError as error:
            raise requests.ConnectionError(f"{error.host}: {error.os_error}") from error
        except (aiohttp.ClientError, OSError) as error:
            raise requests.ConnectionError(str(error) or "There was no answer in time.") from error

    def close(self) -> None:
        """Each request has a client of its own."""


async def _fetch(request: requests.PreparedRequest) -> requests.Response:
    url, headers = URL(request.url or "", encoded=True), dict(request.headers)
    body = request.body.encode() if isinstance(request.body, str) else request.body
    async with asyncio.timeout(_SECONDS), Client() as client:
        reply = await client.request(request.method or "", url, headers, body)
        async with reply:
            content = await reply.read(_MAX_REPLY_BYTES)
    if content is None:
        raise OSError("The answer is larger than 1 MB.")
    response = requests.Response()
    response.raw = BytesIO(content)
    response.status_code, response.url = reply.status, str(url)
    # With no Location header, `requests` follows no redirect.
    response.headers["Content-Type"] = reply.headers.get("content-type", "")
    return response
