"""Components of the pages that show traffic."""

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from console.forms.event_filters import FACETS
from console.presentation import display
from console.presentation.event_links import LogLinks
from console.templatetags import ui
from firewall.services.events.groups import SHADOW_PREFIX, Tool
from firewall.services.events.records import EventRecord
from firewall.services.events.shadow_report import Shadowed

register = template.Library()


@register.simple_tag
def outcome(name: str) -> SafeString:
    """The badge of `deny`, `would_deny` and the like."""
    verdict = name.removeprefix(SHADOW_PREFIX)
    return ui.verdict(verdict, verdict if verdict != name else None)


@register.filter
def rule_name(decided: Tool | EventRecord | Shadowed, names: dict[int, str]) -> str:
    """The label that the rule had then. `names` has words for those that had none."""
    return decided.rule_label or names.get(decided.rule_id or 0, "No rule")


@register.filter
def outcome_word(name: str) -> str:
    look = display.VERDICTS[name.removeprefix(SHADOW_PREFIX)]
    return look.in_shadow if name.startswith(SHADOW_PREFIX) else look.done


@register.simple_tag
def narrow(links: LogLinks, facet: str, value: object) -> SafeString:
    """The Filter and Exclude buttons that stand beside a value."""
    label = FACETS[facet].label.lower()
    button = '<a class="button quiet small icon-only" href="{0}" aria-label="{1}" title="{1}">{2}</a>'
    return format_html(
        '<span class="narrow-by">{}{}</span>',
        format_html(button, links.only(**{facet: value}), f"Filter by this {label}", ui.icon("funnel")),
        format_html(button, links.without(facet, value), f"Exclude this {label}", ui.icon("minus-circle")),
    )
