import pytest
from django.urls import reverse

from firewall.models import Upstream
from firewall.services.upstreams import create_upstream

FORM = {"name": "local", "kind": "openai", "base_url": "http://127.0.0.1:1/v1"}


@pytest.fixture
def upstream(admin):
    return create_upstream(actor=admin, **FORM, api_key="sk-stored", headers={"X-Team": "stored-header"})


@pytest.fixture
def edit_url(upstream):
    return reverse("upstream_edit", args=[upstream.workspace_id, upstream.id])


def test_headers_and_query_are_typed_a_pair_to_a_line(signed_in, admin):
    form = {**FORM, "headers": "X-A: b: c\r\n\r\nX-D:e", "query": "api-version=1=2"}
    signed_in(admin).post(reverse("upstream_create", args=[admin.workspace_id]), form)

    upstream = Upstream.objects.get()
    assert (upstream.headers, upstream.query) == ({"X-A": "b: c", "X-D": "e"}, {"api-version": "1=2"})


def test_a_line_that_is_no_pair_is_named(signed_in, admin):
    response = signed_in(admin).post(
        reverse("upstream_create", args=[admin.workspace_id]), {**FORM, "headers": "a: b\nc"}
    )
    assert "line 2" in response.context["form"].errors["headers"][0]


def test_stored_secrets_never_reach_a_page(signed_in, admin, edit_url):
    for url in (edit_url, reverse("upstream_list", args=[admin.workspace_id])):
        page = signed_in(admin).get(url).text
        assert "sk-stored" not in page
        assert "stored-header" not in page


def test_secrets_left_empty_are_kept(signed_in, admin, upstream, edit_url):
    signed_in(admin).post(edit_url, {**FORM, "name": "renamed"})
    upstream.refresh_from_db()
    assert (upstream.name, upstream.api_key, upstream.headers) == ("renamed", "sk-stored", {"X-Team": "stored-header"})


def test_a_secret_can_be_erased(signed_in, admin, upstream, edit_url):
    signed_in(admin).post(edit_url, {**FORM, "forget": ["headers"]})
    upstream.refresh_from_db()
    assert (upstream.api_key, upstream.headers) == ("sk-stored", {})


def test_a_new_address_needs_the_secret_again(signed_in, admin, upstream, edit_url):
    response = signed_in(admin).post(edit_url, {**FORM, "base_url": "http://127.0.0.1:2/v1"})
    upstream.refresh_from_db()
    assert response.status_code == 422
    assert upstream.base_url == FORM["base_url"]


def test_two_that_take_any_model_are_pointed_out(signed_in, admin, upstream):
    create_upstream(actor=admin, **{**FORM, "name": "second"})
    page = signed_in(admin).get(reverse("upstream_list", args=[admin.workspace_id])).text
    assert "local and second each take any model" in page


@pytest.mark.parametrize(
    ("wanted", "followed"), [("/w/1/start", True), ("//example.com", False), ("/\\example.com", False)]
)
def test_only_a_page_of_ours_is_returned_to(signed_in, admin, wanted, followed):
    url = reverse("upstream_create", args=[admin.workspace_id], query={"next": wanted})
    assert (signed_in(admin).post(url, FORM).url == wanted) is followed
