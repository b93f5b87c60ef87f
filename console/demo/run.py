"""The scripted model, a week of history, and then the server with live agents beside it."""

import asyncio
import socket
from collections.abc import Callable

import aiohttp
import uvicorn
from aiohttp import web

from console.asgi import application, pages_and_api
from console.demo import model, workspace
from console.demo.traffic import Agents
from console.server import config_for, listen, url_of
from firewall.gateway import orm
from firewall.gateway.app import Gateway
from firewall.services import rollups


async def run(listener: socket.socket, on_ready: Callable[[workspace.Sample], None]) -> None:
    runner, model_listener = web.AppRunner(model.application(), access_log=None), listen("127.0.0.1", 0)
    await runner.setup()
    await web.SockSite(runner, model_listener).start()
    sample = await orm.in_thread(lambda: workspace.create(url_of(model_listener)))
    async with aiohttp.ClientSession() as session:
        agents = Agents(session, sample.keys)
        await _live_through_a_week(agents)
        await orm.in_thread(rollups.roll_up)
        on_ready(sample)
        working = asyncio.create_task(agents.keep_working(url_of(listener)))
        try:
            await uvicorn.Server(config_for(application)).serve([listener])
        finally:
            working.cancel()
            await runner.cleanup()


async def _live_through_a_week(agents: Agents) -> None:
    """The requests are real. They go to a second gateway, whose clock is set back for each."""
    moments, listener = list(agents.past_moments()), listen("127.0.0.1", 0)
    moment = moments[0]
    server = uvicorn.Server(config_for(Gateway(pages_and_api, clock=lambda: moment)))
    url, serving = url_of(listener), asyncio.create_task(server.serve([listener]))
    for moment in moments:
        await agents.take_turn(url, moment)
    server.should_exit = True
    await serving
