from datetime import UTC, datetime, timedelta

import pytest
from django.template import Context, Template

from console.presentation.display import relative_time

NOW = datetime(2026, 6, 1, tzinfo=UTC)
HOSTILE = '"><img src=x hx-get="/"><script>alert(1)</script>'


def drawn(source, **context):
    return Template(source).render(Context(context))


@pytest.mark.parametrize(
    ("seconds_ago", "words"),
    [
        (0, "just now"),
        (59, "just now"),
        (60, "1m ago"),
        (7300, "2h ago"),
        (40 * 86400, "1mo ago"),
        (-3 * 86400 + 5, "in 3d"),
    ],
)
def test_times_are_told_in_their_largest_unit(seconds_ago, words):
    assert relative_time(NOW - timedelta(seconds=seconds_ago), NOW) == words


def test_shadow_mode_never_says_blocked():
    badge = drawn('{% verdict "audit" "deny" %}')
    assert "Would block" in badge
    assert "Blocked" not in badge


@pytest.mark.parametrize(
    "source",
    [
        "{% untrusted text %}",
        "{% code text label=text %}",
        "{% copy text %}",
        '{% chip text "/" %}',
        '{% panel text "/" %}{% endpanel %}',
        "{% menu text hide_label=True %}{% endmenu %}",
        "{% opens_panel text %}",
    ],
)
def test_components_keep_markup_as_text(source):
    html = drawn(source, text=HOSTILE)
    assert "<img" not in html
    assert "&quot;&gt;&lt;img" in html


def test_invisible_characters_are_shown():
    html = drawn("{% untrusted text %}", text="read\u202efile\U000e0041\x00")
    assert all(code in html for code in ("U+202E", "U+E0041", "U+0000"))
    assert "\u202e" not in html


def test_a_lone_surrogate_leaves_the_page_encodable():
    assert b"U+D800" in drawn("{% code text %}", text="\ud800").encode()
