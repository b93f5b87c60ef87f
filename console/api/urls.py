from django.urls import URLPattern, include, path, re_path
from drf_spectacular.views import SpectacularJSONAPIView
from rest_framework.routers import SimpleRouter

from console.api import errors, keys, members, packs, policies, rules, sample_calls, tokens, upstreams, workspace

app_name = "api"

collections = SimpleRouter(trailing_slash=False)
collections.register("upstreams", upstreams.Upstreams, "upstream")
collections.register("keys", keys.Keys, "key")
collections.register("members", members.Members, "member")
collections.register("invitations", members.Invitations, "invitation")
collections.register("tokens", tokens.Tokens, "token")
collections.register("audit_log", workspace.AuditLog, "audit")
collections.register("firewall/policies", policies.Policies, "policy")
collections.register("firewall/rules", rules.Rules, "rule")
collections.register("firewall/presets", packs.Presets, "preset")
collections.register("firewall/templates", packs.Templates, "template")

# These come first, so that `events/aggregate` is not read as an event's id.
single_routes: list[URLPattern] = [
    path("transfer", workspace.Transfer.as_view(), name="transfer"),
    path("firewall/settings", workspace.Settings.as_view(), name="settings"),
    path("firewall/test", sample_calls.SampleTest.as_view(), name="test"),
]

urlpatterns = [
    path("workspace", workspace.ThisWorkspace.as_view(), name="workspace"),
    path("workspace/", include([*single_routes, *collections.urls])),
    path("schema", SpectacularJSONAPIView.as_view(), name="schema"),
    re_path("", errors.no_such_route),
]
