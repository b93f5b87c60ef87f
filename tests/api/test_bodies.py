"""A body is read however a client sends it."""

import pytest
from rest_framework.test import APIClient

POLICY = b'{"name": "Strict", "default_verdict": "deny"}'
IMPORTS = [
    ("callers/import", b"user\nann\n", {"added": 1}),
    ("firewall/policies/import", b"name: Strict", {"name": "Strict"}),
    ("firewall/policies/import", POLICY, {"name": "Strict"}),
]


def test_a_body_that_comes_in_chunks_is_not_taken_for_an_empty_one(server):
    api = server.new_workspace()
    for route, body, expected in [("firewall/policies", POLICY, {"default_verdict": "deny"}), *IMPORTS]:
        reply = api.request("POST", route, content=iter([body[:5], body[5:]]))
        assert reply.request.headers["Transfer-Encoding"] == "chunked"
        assert reply.json().items() >= expected.items()


@pytest.mark.parametrize("content_type", ["text/plain", "application/x-www-form-urlencoded"])
@pytest.mark.parametrize(("route", "body", "expected"), IMPORTS)
def test_a_browsers_session_can_import_a_file(admin, route, body, expected, content_type):
    client = APIClient(enforce_csrf_checks=True)
    client.force_login(admin.user)
    token = client.cookies["csrftoken"] = "t" * 32

    reply = client.post(f"/api/workspace/{route}", body, content_type=content_type, headers={"X-CSRFToken": token})

    assert reply.json().items() >= expected.items()


@pytest.mark.parametrize("route", ["callers/import", "firewall/policies/import"])
def test_a_form_upload_is_told_how_to_send_the_file(api, admin, route):
    reply = api(admin).post(f"/api/workspace/{route}", POLICY, content_type="multipart/form-data; boundary=x")
    assert "--data-binary" in reply.json()["error"]["message"]
