"""Ready-to-run code that connects an agent with a given key."""

import json
from typing import NamedTuple

from django.template.loader import render_to_string

from console import providers
from firewall.engine.globs import matches
from firewall.models import Key, Upstream

PLACEHOLDER = "YOUR_CALLGATE_KEY"


class Snippet(NamedTuple):
    name: str
    title: str
    caption: str
    text: str
    # The kind of upstream that the snippet needs and the key has none of.
    lacks: str


class Route(NamedTuple):
    """How a request of one kind gets through with this key."""

    exists: bool
    passthrough: bool
    model_literal: str


def snippets_for(key: Key, origin: str, secret: str = PLACEHOLDER) -> list[Snippet]:
    """Those that work as they stand come first."""
    usable = [each for each in key.workspace.upstreams.all() if not key.upstreams or each.name in key.upstreams]
    routes = {kind: _route(key, kind, usable) for kind in Upstream.Kind.values}
    missing = {kind: "" if routes[kind].exists else label for kind, label in Upstream.Kind.choices}

    def snippet(name: str, title: str, caption: str, lacks: str = "") -> Snippet:
        text = render_to_string(f"onboarding/snippets/{name}.txt", {"origin": origin, "secret": secret, **routes})
        return Snippet(name, title, caption, text.strip(), lacks)

    snippets = [
        snippet("openai", "OpenAI", "Python, with the official openai package", missing["openai"]),
        snippet("anthropic", "Anthropic", "Python, with the official anthropic package", missing["anthropic"]),
        snippet("environment", "Environment", "For any agent on the official SDKs", "" if usable else "model"),
        snippet("curl", "curl", "Ask for a verdict, with no model"),
    ]
    return sorted(snippets, key=lambda each: bool(each.lacks))


def _route(key: Key, kind: str, usable: list[Upstream]) -> Route:
    upstreams = [each for each in usable if each.kind == kind]
    upstream = min(upstreams, key=lambda each: bool(each.model_globs), default=Upstream())
    usual = providers.usual_model(kind, upstream.base_url)
    model = _model_within([globs for globs in (key.model_globs, upstream.model_globs) if globs], usual)
    return Route(bool(upstreams), upstream.passthrough, json.dumps(model, ensure_ascii=False))


def _model_within(limits: list[list[str]], usual: str) -> str:
    """A model name that every list of globs admits, where one can be told."""
    named = sorted((glob for limit in limits for glob in limit), key=lambda glob: "*" in glob)
    candidates = [usual, *(glob.replace("*", "") for glob in named)]
    fitting = (name for name in candidates if all(any(matches(glob, name) for glob in limit) for limit in limits))
    return next(fitting, usual)
