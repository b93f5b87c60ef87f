import json
import subprocess
import sys

from tests.support.server import Api, instance, wait_for


def test_the_first_release_s_data_opens_whole_even_after_a_start_with_the_wrong_secret(tmp_path):
    with instance(tmp_path) as server:
        env = server.env | {"CALLGATE_DATA": str(server.data), "DJANGO_SETTINGS_MODULE": "console.settings"}
        command = [sys.executable, "-m", "tests.cli.first_release"]
        token, key = json.loads(subprocess.check_output(command, env=env, cwd=server.cwd))
        server.env["CALLGATE_SECRET"] = "another secret, which is long enough to be taken for the instance's own"
        assert "another secret" in server.run("serve", "--port", "0").stderr
        del server.env["CALLGATE_SECRET"]
        with server.serving():
            api, evaluate = Api(server, token), f"{server.url}/api/v1/firewall/evaluate"
            [event] = api.list("firewall/events")
            assert (event["tool_name"], event["arguments"]) == ("read", {"path": "a"})
            assert api.list("keys")[0]["identity"]["mode"] == "none"
            answer = server.http.post(evaluate, json={"tool_name": "shell.exec"}, headers={"x-api-key": key})
            assert answer.json()["verdict"] == "deny"
            wait_for(lambda: server.has_rolled_up(1))
            assert {tool["tool_name"] for tool in api.list("firewall/discovered-tools")} == {"read", "shell.exec"}
