import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firewall.packs import catalogue
from firewall.services.policies.checks import document_of
from firewall.services.policies.diff import same
from firewall.services.policy_files.files import FileError, read_policy, write_policy
from firewall.services.policy_files.yaml_source import read_yaml, write_yaml

YAML = """\
name: Café
rules:
  - label: no shell
    tool_name_glob: "*.exec"
    verdict: deny
    notes: |
      two
      lines
  - label: small refunds
    tool_name_glob: refund
    verdict: allow
    args_match:
      clauses:
        - path: $.amount
          op: lt
          value: 99.5
"""
JSON = write_policy(document_of(read_policy(YAML.encode()).policy), "json")

WAYS_OF_SAVING = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "no last newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
}


def mistakes(text):
    with pytest.raises(FileError) as refusal:
        read_policy(text.encode() if isinstance(text, str) else text)
    return [str(mistake) for mistake in refusal.value.mistakes]


def line_with(text, word):
    return next(number for number, line in enumerate(text.splitlines(), 1) if word in line)


@pytest.mark.parametrize("text", [YAML, JSON], ids=["yaml", "json"])
@pytest.mark.parametrize("way", WAYS_OF_SAVING)
def test_a_file_that_is_only_saved_differently_reads_the_same(text, way):
    assert read_policy(WAYS_OF_SAVING[way](text)).policy == read_policy(YAML.encode()).policy


@pytest.mark.parametrize("text", [YAML, JSON, JSON.replace("  ", "\t")], ids=["yaml", "json", "json with tabs"])
def test_a_mistake_names_the_rule_the_field_and_the_line(text):
    wrong = text.replace("lt\n", "less\n").replace('"lt"', '"less"').replace("\n", "\r\n")

    (mistake,) = mistakes(wrong)

    place = f'Line {line_with(wrong, "less")}, rule 2 "small refunds", rules[1].args_match.clauses[0].op'
    assert mistake.startswith(f'{place}: Unknown operator "less"')


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ('"priority": "10"', "In quotes it is text"),
        ('"priority": 10.0', "without a decimal point"),
        ('"priority": 10.00', "without a decimal point"),
        ('"enabled": "false"', "In quotes it is text"),
    ],
)
@pytest.mark.parametrize("layout", ["rules:\n- {{{}}}", '{{"rules":\n[{{{}}}]}}'], ids=["yaml", "json"])
def test_a_value_that_only_looks_right_is_told_why_not(layout, field, cause):
    (mistake,) = mistakes(layout.format(f'"tool_name_glob": "a", "verdict": "deny", {field}'))
    assert mistake.startswith("Line 2, rule 1") and cause in mistake


@pytest.mark.parametrize("word", ["NaN", "Infinity", "-Infinity"])
def test_a_number_that_json_lacks_gets_its_line(word):
    text = f'{{"name": "{word}",\n"rules": [\n{{"priority":{word}}}]}}'
    assert mistakes(text) == [f"Line 3: This is not valid JSON: {word} is not a JSON value."]


def test_seconds_may_end_in_a_zero():
    assert read_policy(b"approval_wait_seconds: 2.50").policy.approval_wait_seconds == 2.5


def test_a_missing_field_gets_the_line_of_its_rule():
    assert mistakes(YAML.replace("    verdict: allow\n", ""))[0].startswith(
        'Line 9, rule 2 "small refunds", rules[1].verdict'
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name: a\nrules: []\nname: b\n", "Line 3, name: This key is already given on line 1"),
        ('{"rules": [{"verdict": "deny",\n"verdict": "allow"}]}', "Line 2, rules[0].verdict: This key is already"),
        ("rules:\n  - tool_name_glob: *.exec\n", "Line 2: This is not valid YAML"),
        ("rules:\n  - tool_name_glob: *.exec\n", 'needs quotes, as in "*.exec"'),
        ("rules:\n  - tool_name_glob: *exec\n", 'put it in quotes: "*exec"'),
        ("rules:\n\t- verdict: deny\n", "Indent with spaces"),
        ('{\n"name": "a",}', "line 2"),
        ("name: a\n---\nname: b\n", "Line 3: A second document"),
        ("name: !!python/name:os.getcwd a\n", "is not supported"),
        ("name: a\nnotes: \x00\n", "Line 2: This line holds a control character"),
        ("name: a\nlabel: café\n".encode("cp1252"), "Line 2: This is not UTF-8"),
        ("```yaml\nname: a\n```", "Remove the ``` lines"),
        ("name:\xa0a\nenabled: true", "no-break space"),
        ('// mine\n{"name": "a"}', "JSON has no comments"),
        ("", "found nothing"),
        ("- verdict: deny\n", "found a list"),
        ("name: " + "[" * 200 + "]" * 200, "deeper than the limit"),
        ("name: &a [*a]", "No anchor is called a"),
        ("tests:\n  - {tool_name: a, expect: deny}\n", "Line 2, tests[0]: Test 1 (a) expects deny but gets audit"),
    ],
)
def test_a_wrong_file_gets_a_message_that_names_the_cause(text, expected):
    assert expected in mistakes(text)[0]


def test_aliases_that_multiply_are_refused_before_they_are_expanded():
    levels = [f"k{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]" for level in range(1, 30)]

    assert "Aliases stand for more than the limit" in mistakes("\n".join(["k0: &a0 x", *levels]))[0]


def test_anchors_and_merges_work():
    text = "rules:\n  - &base {tool_name_glob: a, verdict: deny}\n  - <<: *base\n    tool_name_glob: b\n"

    assert [(rule.tool_name_glob, rule.verdict) for rule in read_policy(text.encode()).policy.rules] == [
        ("a", "deny"),
        ("b", "deny"),
    ]


def test_words_that_old_yaml_takes_for_something_else_stay_text():
    assert read_yaml("[no, on, 2024-01-01, 010, 12:30, 0x1F, 1.10, true, 7]").value == [
        *("no", "on", "2024-01-01", "010", "12:30", "0x1F", "1.10"),
        *(True, 7),
    ]


def test_a_switch_may_be_written_as_yes_or_no():
    policy = read_policy(b"shadow_mode: yes\nrules:\n  - {tool_name_glob: on, verdict: deny, enabled: off}").policy

    assert (policy.shadow_mode, policy.rules[0].tool_name_glob, policy.rules[0].enabled) == (True, "on", False)


@pytest.mark.parametrize("file_format", ["yaml", "json"])
@pytest.mark.parametrize("pack", [*catalogue.presets(), *catalogue.templates()], ids=lambda pack: pack.name)
def test_an_export_reads_back_the_same(pack, file_format):
    assert read_policy(write_policy(document_of(pack.policy), file_format).encode()).policy == pack.policy


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(
        st.none()
        | st.booleans()
        | st.integers()
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.text()
        | st.sampled_from(["1e3", "no", "null", "", "<<", "1.0", "a\r\nb", "\x85", "\ufeff"])
    )
)
def test_any_value_survives_yaml(values):
    written = {"<<": values, "7": 1}
    read = read_yaml(write_yaml(written)).value

    assert same(json.loads(json.dumps(read, default=float)), written)
