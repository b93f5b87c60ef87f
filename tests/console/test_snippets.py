import ast

import pytest

from console.snippets import snippets_for
from firewall.services.keys import create_key
from firewall.services.upstreams import create_upstream


@pytest.fixture
def first_snippet(admin):
    def for_a_key(key=(), **upstream):
        create_upstream(
            actor=admin, **{"name": "local", "kind": "openai", "base_url": "http://127.0.0.1:1", **upstream}
        )
        created, _ = create_key(actor=admin, name="agent", **dict(key))
        return snippets_for(created, "http://gate", "SECRET")[0]

    return for_a_key


def keywords_of(snippet):
    keywords = [node for node in ast.walk(ast.parse(snippet.text)) if isinstance(node, ast.keyword)]
    return {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords if keyword.arg != "tools"}


@pytest.mark.parametrize(
    ("upstream_globs", "key_globs", "model"),
    [
        ([], [], "gpt-4.1-mini"),
        (["gpt-*"], [], "gpt-4.1-mini"),
        (["qwen*", "llama3"], [], "llama3"),
        (["llama*"], ["o3", "llama3"], "llama3"),
        (['a"b\\'], [], 'a"b\\'),
    ],
)
def test_the_model_asked_for_is_one_that_gets_through(first_snippet, upstream_globs, key_globs, model):
    assert keywords_of(first_snippet({"model_globs": key_globs}, model_globs=upstream_globs))["model"] == model


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
def test_with_passthrough_the_client_keeps_its_own_credential(first_snippet, kind):
    keywords = keywords_of(first_snippet(kind=kind, passthrough=True))
    assert keywords["default_headers"] == {"X-Callgate-Key": "SECRET"}
    assert "api_key" not in keywords


def test_with_no_upstream_curl_comes_first(developer):
    key, secret = create_key(actor=developer, name="agent")
    assert [snippet.name for snippet in snippets_for(key, "http://gate", secret) if not snippet.lacks] == ["curl"]
