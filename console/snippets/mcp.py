"""What to paste into an MCP client, so that it goes through Callgate."""

import json
import re

from django.template.loader import render_to_string

from console.snippets import PLACEHOLDER, Snippet
from firewall.models import McpServer


def for_gateway(origin: str, server: McpServer | None = None) -> list[Snippet]:
    """For one server, or for all of a key's at once."""
    name, url = (server.name, f"{origin}/mcp/{server.name}") if server else ("callgate", f"{origin}/mcp")
    headers = {"X-Callgate-Key": PLACEHOLDER}
    if server and server.auth_type == "passthrough":
        headers["Authorization"] = "Bearer YOUR_TOKEN_FOR_THIS_SERVER"
    options = "".join(f' \\\n  --header "{header}: {value}"' for header, value in headers.items())
    table = ", ".join(f'"{header}" = "{value}"' for header, value in headers.items())
    codex = f'[mcp_servers.{name}]\nurl = "{url}"\nhttp_headers = {{ {table} }}'
    python = render_to_string("servers/client.txt", {"url": json.dumps(url), "headers": json.dumps(headers)})
    return [
        Snippet("json", "JSON", "mcp.json", _remote(name, url, headers)),
        Snippet("claude", "Claude Code", "In a terminal", f"claude mcp add --transport http {name} {url}{options}"),
        Snippet("codex", "Codex", "~/.codex/config.toml", codex),
        Snippet("python", "Python", "With the official mcp package", python.strip()),
    ]


def for_key(origin: str, headers: dict[str, str]) -> Snippet:
    return Snippet(
        "mcp", "MCP", "mcp.json, for all of this key’s servers", _remote("callgate", f"{origin}/mcp", headers)
    )


def for_wrap(origin: str, secret: str = PLACEHOLDER) -> Snippet:
    entry = {
        "command": "callgate",
        "args": ["wrap", "--name", "git", "--", "uvx", "mcp-server-git"],
        "env": {"CALLGATE_URL": origin, "CALLGATE_KEY": secret},
    }
    return Snippet("wrap", "Local server", "mcp.json, for a server that speaks stdio", _config("git", entry))


def _remote(name: str, url: str, headers: dict[str, str]) -> str:
    return _config(name, {"type": "http", "url": url, "headers": headers})


def _config(name: str, entry: object) -> str:
    text = json.dumps({"mcpServers": {name: entry}}, indent=2)
    # A command line reads best on one line.
    return re.sub(r"(?s)\[\n.*?\]", lambda found: json.dumps(json.loads(found[0])), text)
