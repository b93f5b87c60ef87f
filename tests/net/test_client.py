"""The client under both event loops: the gateway runs on uvloop, and tasks and sign-in on asyncio's own."""

import asyncio
import ssl

import pytest
import trustme
import uvloop
from aiohttp import connector
from yarl import URL

from firewall.net.client import Client
from tests.support.upstream import scripted_model


@pytest.fixture(params=["http", "https"])
def upstream(request, monkeypatch, settings):
    settings.CALLGATE_ALLOW_PRIVATE_ADDRESSES = True
    context = None
    if request.param == "https":
        authority, trusting = trustme.CA(), ssl.create_default_context()
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        authority.configure_trust(trusting)
        monkeypatch.setattr(connector, "_SSL_CONTEXT_VERIFIED", trusting)
    with scripted_model(context) as model:
        yield model


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
def test_bodies_of_any_size_arrive_whole_and_leave_nothing_for_the_close_to_wait_on(upstream, run):
    bodies = [b"a", b"b" * 3_000_000, b""]

    async def send_all():
        async with asyncio.timeout(20), Client() as client:
            for body in bodies:
                async with await client.request("POST", URL(upstream.url), {}, body) as reply:
                    assert await reply.read(10_000)

    run(send_all())
    assert [each.body for each in upstream.requests] == bodies
