"""Keeping one large request from stalling the others."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

# Rules may parse what they judge as shell or SQL, which is some hundred times slower than reading it as JSON.
_HEAVY_TO_JUDGE = 16 * 2**10
HEAVY_TO_READ = 2**20

# Apart from the loop's own pool, which look-ups of keys and host names must not find full.
_threads = ThreadPoolExecutor(8, "judging")


async def judging(size: int, work: Callable[[], Result]) -> Result:
    return await on_a_thread(work) if size > _HEAVY_TO_JUDGE else work()


async def reading(size: int, work: Callable[[], Result]) -> Result:
    return await on_a_thread(work) if size > HEAVY_TO_READ else work()


def on_a_thread(work: Callable[[], Result]) -> asyncio.Future[Result]:
    return asyncio.get_running_loop().run_in_executor(_threads, work)
