import os
import signal
from urllib.parse import urlsplit

import pytest

from tests.support import needs
from tests.support.agent import Agent
from tests.support.server import PATIENCE, instance, wait_for

# A service manager signals the process; a terminal signals its whole group.
each_way = pytest.mark.parametrize(
    "stop",
    [lambda pid: os.kill(pid, signal.SIGTERM), lambda pid: os.killpg(pid, signal.SIGINT)],
    ids=["term", "ctrl-c"],
)


@pytest.fixture
def idle(tmp_path):
    """An instance whose commands start in an empty folder."""
    (tmp_path / "cwd").mkdir()
    with instance(tmp_path, cwd=tmp_path / "cwd", env={"PYTHONPATH": str(needs.ROOT)}) as server:
        yield server


@each_way
@pytest.mark.parametrize("workers", ["1", "2"])
def test_serve_stops_without_a_word(idle, stop, workers):
    with idle.serving("--workers", workers):
        stop(idle.process.pid)
        assert idle.process.wait(PATIENCE) == 0
    assert "is serving at" in idle.log.splitlines()[-1], idle.log


@each_way
def test_a_worker_leaves_no_files_and_stops_without_a_word(idle, stop):
    """On the in-process queue, or on Redis when REDIS_URL is set."""
    if redis := os.environ.get("REDIS_URL"):
        # Not the Redis database of the suite's own server, whose worker would take these tasks.
        idle.env["REDIS_URL"] = urlsplit(redis)._replace(path="/15").geturl()
    with idle.serving("--no-tasks"):
        api = idle.bootstrap()
        Agent(api, []).evaluate(tool_name="x")
        if "DATABASE_URL" in idle.env:
            # As on another machine, which lacks the secret.
            idle.data = idle.data.with_name("elsewhere")
        with idle.started("worker") as worker:
            wait_for(lambda: idle.has_rolled_up(api.workspace_id))
            stop(worker.pid)
            assert worker.wait(PATIENCE) == 0
    assert (idle.data.parent / "worker.log").read_text() == "Callgate is running background tasks.\n"
    assert list(idle.cwd.iterdir()) == []
