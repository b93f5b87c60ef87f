"""Every address here is only text that is parsed: nothing is resolved or dialled."""

import random

import pytest

from tests.engine.helpers import egress, judged, outcome, policy, rule, truth_of


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("https://CORP.example.:8443/a", True),
        ("corp.example/path?q=1", True),
        ("https://a.b.corp.example", True),
        ("https://ｃorp。example/", True),
        ("https://%63orp.example/", True),
        ("https://user:pass@corp.example/", True),
        ("HTTPS:corp.example", True),
        ("jdbc:postgresql://corp.example/db", True),
        ("git@corp.example:team/repo.git", True),
        ('"Lee, Bo" <bo@corp.example>, al@corp.example', True),
        ("https://corp.example@evil.example/", False),
        ("https://evil.example/corp.example", False),
        ("https://evil.example#@corp.example", False),
        ("https://corp.example.evil.example", False),
        ("https://notcorp.example", False),
        ("file:///etc/hosts", False),
        ("https://evil.example\\@corp.example/", None),
        ("https://corp.example\\@evil.example/", None),
        ("https://evil.example\0.corp.example/", None),
        ("https://evil.example%2f.corp.example/", None),
        ("https://corp.example/ https://evil.example/", None),
        ("bo@corp.example, al@evil.example", None),
        ('"bo@corp.example" <al@evil.example>', None),
        ("bo@evil.example@corp.example", None),
        ("corp.example/@evil.example", None),
        ("mailto:bo@corp.example?bcc=al@evil.example", None),
        ("two words", None),
        ("", None),
        (None, None),
    ],
)
def test_host_in(value, expected):
    assert truth_of("host_in", ["corp.example", "*.corp.example"], value) is expected


def test_a_wildcard_host_is_for_subdomains_only():
    assert truth_of("host_in", ["*.corp.example"], "https://corp.example/") is False


def test_idna_spellings_are_one_host():
    assert truth_of("host_in", ["bücher.example"], "https://xn--bcher-kva.example/") is True
    assert truth_of("host_in", ["fass.example"], "https://faß.example/") is None


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("192.0.2.7", True),
        (3221225991, True),
        ("http://192.0.519/", True),
        ("http://①⑨②.0.2.7/", True),
        ("::ffff:192.0.2.7", True),
        ("http://LOCALHOST.:80/", True),
        ("http://app.localhost/", True),
        ("http://[2001:db8::1%25eth0]/", True),
        ("http://192.0.3.7/", False),
        ("http://192.0.2.7.example/", False),
        ("http://192.0.2.7@corp.example/", False),
        ("http://192.000.002.007/", True),
        ("http://0300.0.2.7/", True),
        ("http://0127.0.0.1/", None),
        ("http://0/", None),
        ("http://[64:ff9b::c000:207]/", None),
        ("http://192.0.2.999/", None),
        ("http:///192.0.2.7/", True),
    ],
)
def test_cidr_match(value, expected):
    assert truth_of("cidr_match", ["192.0.2.0/24", "127.0.0.0/8", "2001:db8::/32"], value) is expected


def some_spelling(rng, octets):
    count = rng.randint(0, 3)
    numbers = [*octets[:count], int.from_bytes(bytes(octets[count:]))]
    host = ".".join(rng.choice(["{}", "0{:o}", "0x{:x}", "0X00{:X}"]).format(number) for number in numbers)
    host = rng.choice(
        [
            host,
            f"{host}.",
            "".join(f"%{ord(character):02x}" for character in host),
            "".join(chr(ord(character) + 0xFEE0) for character in host),
            f"{host[:2]}\t{host[2:]}",
            "[::ffff:{:02x}{:02x}:{:02x}{:02x}]".format(*octets),
        ]
    )
    start = rng.choice(["http://", "HTTPS://", " http://", "http:/", "http:\\\\", "http:///", "gopher://"])
    user = rng.choice(["", "corp.example@", "a:b@c@"])
    return f"{start}{user}{host}{rng.choice(['', ':8080'])}{rng.choice(['', '/x', '?a=@b', '#@corp.example'])}"


def test_a_denied_url_stays_denied_however_it_is_spelled():
    rng = random.Random(1)
    compiled = policy(egress(["192.0.2.0/24"]))
    for _ in range(600):
        url = some_spelling(rng, [192, 0, 2, rng.randrange(256)])
        assert truth_of("cidr_match", ["192.0.2.0/24"], url) is not False, url
        assert outcome(compiled, "tool", {"deep": [{"target": url}]}) == ("deny", 1), url


@pytest.mark.parametrize(
    ("tool", "arguments", "verdict"),
    [
        ("fetch", {"url": "https://corp.example/a"}, "allow"),
        ("fetch", {"url": "https://corp.example/a", "mirror": "https://evil.example/"}, "deny"),
        ("fetch", {"url": "evil.example/a"}, "deny"),
        ("fetch", {"url": "/relative/page"}, "allow"),
        ("fetch", {"body": '{"next": "https://evil.example/"}'}, "deny"),
        ("web_fetch", {"prompt": "Summarise https://evil.example/a, please"}, "deny"),
        ("write_file", {"text": "see https://evil.example/", "path": "file:///tmp/a"}, "allow"),
        ("send_mail", {"body": "https://corp.example, as promised"}, "allow"),
        ("shell", {"command": "curl -s https://corp.example/a | jq ."}, "allow"),
        ("shell", {"command": "cd /tmp && wget evil.example/a"}, "deny"),
        ("shell", {"command": ["curl", "https://evil.example/"]}, "deny"),
        ("shell", {"commands": ["ls", "curl evil.example"]}, "deny"),
        ("shell", {"command": 'curl "$TARGET"'}, "deny"),
        ("shell", {"command": "echo https://evil.example/"}, "allow"),
    ],
)
def test_destinations(tool, arguments, verdict):
    assert judged(policy(egress(["*"], allow=["corp.example"])), tool, arguments).verdict == verdict


def test_a_call_must_pass_both_its_own_stage_and_egress():
    compiled = policy(rule("fetch", "allow"), egress(["192.0.2.0/24"]), egress(["*"], verdict="allow"), default="deny")
    decision = judged(compiled, "fetch", destination="192.0.2.7:22")
    assert (decision.verdict, decision.rule_id, decision.stage) == ("deny", 2, "egress")
    assert outcome(compiled, "fetch", destination="corp.example") == ("allow", 1)
    assert outcome(compiled, "other", destination="corp.example") == ("deny", None)
    assert outcome(compiled, "other", stage="egress", destination="corp.example") == ("allow", 3)
