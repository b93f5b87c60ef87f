import json
import os
import socket
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from tests.support import replies
from tests.support.agent import Agent, add_upstreams
from tests.support.rules import rule
from tests.support.server import instance, running_server, wait_for
from tests.support.upstream import scripted_model


def test_bootstrap_creates_only_what_is_missing(fresh_server):
    assert stat.S_IMODE((fresh_server.data / "secret").stat().st_mode) == 0o600
    owner = fresh_server.bootstrap()
    member = fresh_server.bootstrap(email="member@example.com", role="member")
    assert member.workspace_id == owner.workspace_id == fresh_server.bootstrap().workspace_id
    assert [each["role"] for each in owner.list("members")] == ["owner", "member"]
    assert fresh_server.http.get(fresh_server.setup_link).status_code == 404


def test_what_an_operator_can_put_right_is_one_line(tmp_path):
    with instance(tmp_path) as server, socket.create_server(("127.0.0.1", 0)) as taken:
        with server.serving():
            pass
        failures = [server.run("serve", "--port", str(taken.getsockname()[1]))]
        failures.append(server.run("bootstrap", "--workspace", "W", "--email", "nobody", "--password", "p"))
        server.env["CALLGATE_SECRET"] = "another"
        failures.append(server.run("serve", "--port", "0"))
    for failure, cause in zip(failures, ("Cannot listen", "valid email", "another secret"), strict=True):
        assert (failure.returncode, failure.stderr.count("\n")) == (1, 1), failure.stderr
        assert cause in failure.stderr


def test_background_tasks_run(server):
    """On the embedded worker, or on a `callgate worker` behind Redis when REDIS_URL is set."""
    api = server.new_workspace()
    Agent(api, []).evaluate(tool_name="mcp__crm__read")
    wait_for(lambda: server.has_rolled_up(api.workspace_id))
    assert (server.data.parent / "worker.log").exists() == bool(os.environ.get("REDIS_URL"))


def test_an_edit_holds_at_once_on_every_worker(tmp_path):
    with running_server(tmp_path, "--workers", "2") as server:
        api = server.bootstrap()
        agent = Agent(api, [])
        for verdict in ("deny", "allow") * 3:
            api.patch(f"firewall/policies/{agent.policy_id}", rules=[rule("x", verdict)])
            with ThreadPoolExecutor(8) as pool:
                assert set(pool.map(lambda _: agent.evaluate(tool_name="x").json()["verdict"], range(16))) == {verdict}


def test_a_killed_server_loses_no_answered_event_and_leaves_no_worker_behind(tmp_path):
    answered = []

    def ask_until_it_dies():
        with suppress(httpx2.TransportError):
            for _ in range(100):
                answered.append(agent.evaluate(tool_name="x").json()["event_id"])

    with instance(tmp_path) as server:
        with server.serving():
            agent = Agent(server.bootstrap(), [])
            tasks = Path(f"/proc/{server.process.pid}/task")
            children = [pid for each in tasks.glob("*/children") for pid in each.read_text().split()]
            askers = [threading.Thread(target=ask_until_it_dies) for _ in range(4)]
            for asker in askers:
                asker.start()
            wait_for(lambda: len(answered) > 50)
        for asker in askers:
            asker.join()
        wait_for(lambda: not any(map(is_running, children)))
        with server.serving():
            assert set(answered) <= {event["id"] for event in agent.events(limit=500)}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@contextmanager
def log_locked(server):
    with server.database() as connection:
        connection.execute("LOCK TABLE firewall_event" if "DATABASE_URL" in server.env else "BEGIN IMMEDIATE")
        yield


def test_nothing_passes_while_the_log_cannot_be_written(fresh_server):
    with scripted_model() as model:
        api = fresh_server.bootstrap()
        add_upstreams(api, model)
        agent = Agent(api, {"shadow_mode": True})
        model.says(calls=[("shell", {})])
        asks = (
            lambda: agent.evaluate(tool_name="x"),
            lambda: agent.relay("chat", replies.request("chat", ["shell"])),
            lambda: agent.relay("messages", replies.request("messages")),
        )
        with log_locked(fresh_server), ThreadPoolExecutor(3) as pool:
            assert [reply.status_code for reply in pool.map(lambda ask: ask(), asks)] == [503] * 3
        assert [json.loads(each.body).get("tools") for each in model.requests] == [None]
        assert agent.evaluate(tool_name="x").status_code == 200
