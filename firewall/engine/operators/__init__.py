"""The catalogue of operators: how each is compiled, worded, and offered in the rule form."""

import json
from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from firewall.engine.cleaner import compile_detects
from firewall.engine.detectors import PRESET_LABELS
from firewall.engine.operators import comparisons
from firewall.engine.operators.commands import compile_runs, describe_runs
from firewall.engine.operators.folders import compile_path_under
from firewall.engine.operators.networks import compile_cidr_match, compile_host_in
from firewall.engine.operators.sql import KINDS, compile_sql
from firewall.engine.paths import Path
from firewall.engine.secrets import is_secret
from firewall.engine.truth import Test

_MAX_LISTED = 4
_MAX_QUOTED = 80
_MAX_PATTERNS_QUOTED = 48


class Operator(Struct, frozen=True, kw_only=True):
    name: str
    # Both stand between a path and an operand: "$.url has a host in example.com".
    label: str
    negation: str
    # What the form asks for. `text` also takes a list, any entry of which will do; `choices` come from `choices`.
    kind: Literal["none", "scalar", "scalars", "number", "text", "texts", "choices", "command"]
    help: str
    example_path: str
    example: Any
    compile: Callable[[Any], Test]
    # Each value with its label.
    choices: dict[str, str] = {}
    # What the test is handed: each scalar, a list as one argv, or a whole object with its keys.
    reads: Literal["scalars", "argv", "documents"] = "scalars"

    @property
    def takes_list(self) -> bool:
        return self.kind not in ("scalar", "number")

    @property
    def takes_value_from(self) -> bool:
        return self.kind not in ("none", "choices", "command")

    def predicate(self, operand: Any, *, negated: bool = False) -> str:
        """What follows the path in a sentence: `contains "rm"`."""
        patterns = (operand if isinstance(operand, list) else [operand]) if self.name == "regex" else []
        if sum(len(str(pattern)) for pattern in patterns) > _MAX_PATTERNS_QUOTED:
            if len(patterns) == 1:
                return "does not match a pattern" if negated else "matches a pattern"
            return f"matches {'none' if negated else 'one'} of {len(patterns)} patterns"
        return self.before(self.describe(operand), negated=negated)

    def before(self, words: str, *, negated: bool = False) -> str:
        return f"{self.negation if negated else self.label} {words}".rstrip()

    def may_quote(self, operand: Any, path: Path) -> bool:
        """In a reason, a match says that the value is the operand, so that must be no secret."""
        return self.kind in ("none", "choices", "command") or (path.in_payload and not is_secret(operand, path.key))

    def describe(self, operand: Any) -> str:
        """The operand in words, to follow `label`."""
        if self.kind == "none":
            return ""
        if self.kind == "command":
            return describe_runs(operand)
        entries = operand if isinstance(operand, list) else [operand]
        words = [self._describe_entry(entry) for entry in entries[:_MAX_LISTED]]
        if len(entries) > _MAX_LISTED:
            words.append(f"{len(entries) - _MAX_LISTED} more")
        return " or ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)

    def _describe_entry(self, entry: Any) -> str:
        if self.kind == "choices":
            return self.choices[entry.lower()]
        if not isinstance(entry, str):
            return json.dumps(entry)
        text = entry if len(entry) <= _MAX_QUOTED else f"{entry[:_MAX_QUOTED]}…"
        return text if self.kind in ("texts", "number") else f'"{text}"'


_CATALOGUE = (
    Operator(
        name="eq",
        label="is",
        negation="is not",
        kind="scalar",
        help='The same text, number or boolean. 500 and "500" are the same number.',
        example_path="$.environment",
        example="production",
        compile=comparisons.compile_eq,
    ),
    Operator(
        name="in",
        label="is one of",
        negation="is none of",
        kind="scalars",
        help="The same as any of these values.",
        example_path="$.branch",
        example=["main", "release"],
        compile=comparisons.compile_in,
    ),
    Operator(
        name="contains",
        label="contains",
        negation="does not contain",
        kind="text",
        help="This text occurs anywhere in the value. Case matters.",
        example_path="$.body",
        example="confidential",
        compile=comparisons.compile_contains,
    ),
    Operator(
        name="regex",
        label="matches the pattern",
        negation="does not match the pattern",
        kind="text",
        help="An RE2 pattern, found anywhere in the value. Anchor it with ^ and $; (?i) ignores case.",
        example_path="$.branch",
        example="^release/[0-9]+$",
        compile=comparisons.compile_regex,
    ),
    Operator(
        name="glob",
        label="matches the glob",
        negation="does not match the glob",
        kind="text",
        help="The whole value matches; * stands for any run of characters.",
        example_path="$.path",
        example="*.env",
        compile=comparisons.compile_globs,
    ),
    Operator(
        name="exists",
        label="is present",
        negation="is absent",
        kind="none",
        help="Whether the argument is given, whatever its value.",
        example_path="$.force",
        example=None,
        compile=comparisons.compile_exists,
    ),
    Operator(
        name="gt",
        label="is greater than",
        negation="is not greater than",
        kind="number",
        help="Numbers are compared exactly. Anything that is not a number is unsure.",
        example_path="$.amount",
        example=500,
        compile=comparisons.compile_gt,
    ),
    Operator(
        name="lt",
        label="is less than",
        negation="is not less than",
        kind="number",
        help="Numbers are compared exactly. Anything that is not a number is unsure.",
        example_path="$.replicas",
        example=2,
        compile=comparisons.compile_lt,
    ),
    Operator(
        name="runs",
        label="runs",
        negation="does not run",
        kind="command",
        help="The shell line or argv runs this program, through any quoting, pipe or wrapper.",
        example_path="$.command",
        example={"program": "rm", "flags": ["r|R|recursive", "f|force"]},
        compile=compile_runs,
        reads="argv",
    ),
    Operator(
        name="sql",
        label="has the SQL statement",
        negation="has no SQL statement",
        kind="choices",
        help="Every statement counts, nested ones included. Words in strings and comments do not.",
        example_path="$.query",
        example=["drop", "truncate"],
        compile=compile_sql,
        choices=KINDS,
    ),
    Operator(
        name="path_under",
        label="is under",
        negation="is not under",
        kind="texts",
        help="The file path, with . and .. resolved, is one of these folders or lies in one.",
        example_path="$.path",
        example=["/etc", "~/.ssh"],
        compile=compile_path_under,
    ),
    Operator(
        name="host_in",
        label="has the host",
        negation="does not have the host",
        kind="texts",
        help="The real host of a URL, host name or email address. *.example.com is its subdomains only.",
        example_path="$.url",
        example=["example.com", "*.example.com"],
        compile=compile_host_in,
    ),
    Operator(
        name="cidr_match",
        label="is an address in",
        negation="is not an address in",
        kind="texts",
        help="An IP address, or a URL to one, in any spelling. Names are not resolved, but localhost is loopback.",
        example_path="$.url",
        example=["10.0.0.0/8", "127.0.0.0/8"],
        compile=compile_cidr_match,
    ),
    Operator(
        name="detects",
        label="holds a match for",
        negation="holds no match for",
        kind="choices",
        help="A secret or personal detail of these kinds, at any depth.",
        example_path="$",
        example=["aws_access_key", "private_key"],
        compile=compile_detects,
        choices=PRESET_LABELS,
        reads="documents",
    ),
)

OPERATORS = {operator.name: operator for operator in _CATALOGUE}
