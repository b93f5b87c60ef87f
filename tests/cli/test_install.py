"""Callgate as users get it: installed outside the checkout, with only the dependencies that it declares."""

import re
import subprocess
import sys
import tomllib

import pytest

from tests.support import needs, replies
from tests.support.agent import Agent, add_upstreams
from tests.support.server import running_server
from tests.support.upstream import scripted_model


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run(sys.executable, "-m", "venv", folder)
    return folder


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, needs.ROOT)
    return next(folder.glob("*.whl"))


def git_url(_):
    needs.program("git")
    if not (needs.ROOT / ".git").exists():
        needs.absent("this copy is not a git repository")
    return f"git+{needs.ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_callgate_does_the_main_job(environment, tmp_path, source):
    pip = (environment / "bin/python", "-m", "pip")
    run(*pip, "uninstall", "-y", "callgate")
    run(*pip, "install", "--no-compile", "-c", needs.ROOT / "constraints.txt", source(tmp_path))

    with (
        running_server(tmp_path, command=[environment / "bin/callgate"], cwd=tmp_path) as server,
        scripted_model() as model,
    ):
        assets = re.findall(r'"(/static/[^"]+)"', server.http.get(server.setup_link).text)
        assert {server.http.get(server.url + asset).status_code for asset in assets} == {200}
        api = server.bootstrap()
        add_upstreams(api, model)
        agent = Agent(api, [rule for preset in api.list("firewall/presets") for rule in preset["rules"]])
        model.says(calls=[("Bash", {"command": "rm -r -f /"}), ("run_sql", {"sql": "DROP TABLE orders"})])
        assert agent.relay("chat", replies.request("chat", ["Bash", "run_sql"])).text.count("blocked by firewall") == 2
        assert len(agent.events(verdict="deny")) == 2


def test_every_python_gets_the_same_version_of_each_library_that_callgate_declares():
    """The tests run on one Python, so a version that only another gets would go untried."""
    declared = tomllib.loads((needs.ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pinned = re.findall(r"(?m)^([\w-]+)==", (needs.ROOT / "constraints.txt").read_text())
    names = [re.match(r"[\w-]+", requirement)[0] for requirement in declared]
    assert [name for name in names if pinned.count(name) != 1] == []
