"""A target has `seeds`, and `check(data)`, which raises if the gateway fails on the bytes or lets through too much."""

from functools import partial

from bench.fuzz import gateway, relay
from tests.support.replies import APIS

OF_THE_RELAY = {**{api: partial(relay.Replies, api) for api in APIS}, "requests": relay.Requests}
# Each is made from the rules to run under, and these from a workspace's API and the mock as well.
OF_A_GATEWAY = {
    "relay": gateway.Relay,
    "mcp-requests": gateway.McpRequests,
    "mcp-replies": gateway.McpReplies,
    "hooks": gateway.Hooks,
}
