import json
import re
from pathlib import Path

from firewall.engine.detectors import PRESETS
from firewall.engine.operators.catalogue import OPERATORS
from firewall.engine.operators.sql import KINDS
from firewall.engine.schema import Rule
from firewall.engine.validation import parse_rule

PAGE = (Path(__file__).parents[2] / "docs" / "rules.md").read_text(encoding="utf-8")


def test_every_example_is_a_valid_rule():
    examples = re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)
    assert len([parse_rule(json.loads(example)) for example in examples]) >= 5


def test_every_field_operator_detector_and_kind_is_documented():
    names = {*Rule.__struct_fields__, *OPERATORS, *PRESETS, *KINDS} - {"id"}
    assert [name for name in names if f"`{name}`" not in PAGE] == []
