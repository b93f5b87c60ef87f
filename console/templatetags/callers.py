from typing import Any

from django import template

from console.presentation import display

register = template.Library()
register.filter(display.one_line)


@register.filter
def pairs(mapping: dict[str, Any]) -> list[tuple[str, Any]]:
    """A template's `mapping.items` would give an attribute that is named `items`."""
    return list(mapping.items())
