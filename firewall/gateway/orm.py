"""The gateway's rare uses of Django's ORM, off the event loop."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from django import db

from firewall.gateway.database import DatabaseDown

Result = TypeVar("Result")


async def in_thread(work: Callable[[], Result]) -> Result:
    def run() -> Result:
        try:
            return work()
        except db.Error as error:
            raise DatabaseDown(str(error)) from error
        finally:
            db.connections.close_all()

    return await asyncio.to_thread(run)
