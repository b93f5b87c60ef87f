"""Rules that remember what a run has done, for the sample agents to run into now and then."""

from typing import Any

from console.demo.scripts import CODING, SUPPORT

_PUBLISHING = "slack.post_message, github.create_pull_request"

RULES: dict[str, list[dict[str, Any]]] = {
    CODING.key: [
        {
            "label": "No publishing after reading the web",
            "tool_name_glob": _PUBLISHING,
            "verdict": "deny",
            "sequence": {"window_seconds": 1800, "steps": [{"match": "WebFetch"}, {"match": _PUBLISHING}]},
            "notes": "A page can carry instructions for the model.",
        }
    ],
    SUPPORT.key: [
        {
            "label": "Two tickets in half an hour",
            "tool_name_glob": "helpdesk.get_ticket",
            "verdict": "deny",
            "sequence": {"window_seconds": 1800, "steps": [{"match": "helpdesk.get_ticket", "min_count": 3}]},
        }
    ],
}
