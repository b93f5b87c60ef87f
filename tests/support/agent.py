"""An agent's side of a running gateway."""

import json
import socket
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.support import replies


class Agent:
    """A new key under a new policy. `policy` is a document or a list of rules."""

    def __init__(self, api, policy, **key_fields):
        document = policy if isinstance(policy, dict) else {"rules": policy}
        self.policy_id = api.create("firewall/policies", **{"name": "Test", **document})["id"]
        key = api.create("keys", name="agent", firewall_policy_id=self.policy_id, **key_fields)
        self.key, self.key_id, self.api = key["key"], key["id"], api

    @property
    def url(self):
        return self.api.server.url

    def send(self, method, path, body=None, *, headers=None, keyless=False):
        return self.api.server.http.request(
            method, self.url + path, content=body, headers=self._headers(headers, keyless)
        )

    def post(self, path, body, **options):
        return self.send("POST", path, body if isinstance(body, bytes) else json.dumps(body).encode(), **options)

    def relay(self, api, body):
        return self.post(replies.PATHS[api], body)

    def stream(self, api):
        url, body = self.url + replies.PATHS[api], replies.request(api, stream=True)
        return self.api.server.http.stream("POST", url, json=body, headers=self._headers())

    @contextmanager
    def about_to_hang_up(self, chat_request):
        """Gives the socket that the request went out on."""
        body = json.dumps(chat_request)
        head = f"POST {replies.PATHS['chat']} HTTP/1.1\r\nHost: x\r\nX-Callgate-Key: {self.key}\r\n"
        with socket.create_connection(("127.0.0.1", urlsplit(self.url).port), timeout=60) as client:
            client.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            yield client

    def evaluate(self, **fields):
        return self.post("/api/v1/firewall/evaluate", fields)

    def events(self, **filters):
        return self.api.list("firewall/events", key_id=self.key_id, **filters)

    def _headers(self, headers=None, keyless=False):
        return ({} if keyless else {"Authorization": f"Bearer {self.key}"}) | (headers or {})


def add_upstreams(api, model):
    for kind, base_url in (("openai", f"{model.url}/v1"), ("anthropic", model.url)):
        api.create("upstreams", name=kind, kind=kind, base_url=base_url, api_key="provider-key")
