"""Whatever a field or parameter is given, the answer is never a 500. The routes come from the OpenAPI description."""

import json
import re

import pytest
from django.db import transaction

ROOT = "/api/workspace"
TEXTS = ["", " ", "a\0b", "x" * 9000, "9" * 5000, "-1", "²", "http://[", "http://a..b/", "9999-12-31T23:59:59-23:59"]
SCALARS = [*TEXTS, "\ud800", "0001-01-01T00:00:00Z", None, True, 1.5, -1, 2**63, 10**400]
VALUES = [*SCALARS, [], [None], [[]], ["a\0b"], ["\ud800"], {}, {"a\0b": "c"}, {"\ud800": "c"}, {"a": "\ud800"}]
SOUND = {
    "keys": {"name": "agent"},
    "upstreams": {"name": "local", "kind": "openai", "base_url": "http://127.0.0.1:1/v1"},
    "firewall/mcp_servers": {"name": "tickets", "endpoint": "http://127.0.0.1:1/mcp"},
    "firewall/skills": {"name": "pdf"},
    "invitations": {"email": "new@example.com"},
    "tokens": {"name": "CI"},
    "transfer": {},
    "firewall/settings": {},
}


@pytest.fixture
def description(client):
    return client.get("/api/schema").json()


@pytest.mark.parametrize("route", SOUND)
def test_in_a_body(api, owner, description, route):
    client, url = api(owner), f"{ROOT}/{route}"
    method = "post" if "post" in description["paths"][url] else "patch"
    shape = description["paths"][url][method]["requestBody"]["content"]["application/json"]["schema"]["$ref"]
    for field in description["components"]["schemas"][shape.rpartition("/")[2]]["properties"]:
        for value in VALUES:
            with transaction.atomic():
                reply = client.generic(method, url, json.dumps(SOUND[route] | {field: value}))
                assert reply.status_code in (200, 201, 400, 404), (field, value)
                assert reply.status_code >= 400 or client.get(f"{ROOT}/audit_log").status_code == 200
                transaction.set_rollback(True)


def test_in_a_query_or_a_path(api, owner, description):
    client = api(owner)
    for path, methods in description["paths"].items():
        for parameter in methods.get("get", {}).get("parameters", []):
            for text in ("a\0b", "²", "9" * 30, "9999-12-31T23:59:59-23:59"):
                given = {parameter["name"]: text}
                url = re.sub(r"\{(\w+)\}", lambda found, given=given: given.get(found[1], "1"), path)
                if parameter["in"] != "header":
                    assert client.get(url, given).status_code in (200, 400, 404), (path, given)
