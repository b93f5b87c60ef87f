import json

import pytest

from firewall.services.policies.sample_calls import sample_of_tool
from firewall.services.rules.shortcuts import allow_list_document
from firewall.services.tools.discovered import SeenTool


def arguments_for(schema_text):
    return sample_of_tool(SeenTool(1, 1, "tool", 0, 0, input_schema=schema_text)).arguments


def test_a_tools_schema_gives_arguments_of_its_shape():
    properties = {
        "path": {"type": "string"},
        "mode": {"enum": ["read", "write"]},
        "limit": {"type": ["integer", "null"]},
        "to": {"type": "array", "items": {"properties": {"urgent": {"type": "boolean", "default": True}}}},
    }

    assert arguments_for(json.dumps({"properties": properties})) == {
        "path": "",
        "mode": "read",
        "limit": 0,
        "to": [{"urgent": True}],
    }


@pytest.mark.parametrize("schema_text", ["", "{", "7", '{"properties": []}', '{"type": {}}', '{"default": 1}'])
def test_a_schema_that_makes_no_sense_gives_empty_arguments(schema_text):
    assert arguments_for(schema_text) == {}


def test_an_allow_list_never_takes_a_tools_name_for_a_glob():
    draft = allow_list_document("Bot", ["b", "*", "a, b", "a", "b", ""])

    assert [rule["tool_name_glob"] for rule in draft["rules"]] == ["a", "b"]
    assert (draft["default_verdict"], draft["shadow_mode"]) == ("deny", True)
