"""A tool's result as conditions read it, and back."""

from typing import Any

from firewall.engine import jsontext
from firewall.engine.call import Payload
from firewall.engine.values import respell


def payload_of_result(result: Any) -> Payload:
    """A result's text, parsed if it is JSON. A result that is a JSON value already is taken as it is."""
    if isinstance(result, str):
        try:
            value, repeats = jsontext.loads(result)
        except jsontext.JsonError:
            return Payload(result)
    else:
        value, repeats = result, list(jsontext.ambiguous_in(result))
    return Payload(value, "repeat a key" if repeats else "")


def text_of_result(original_text: str, cleaned_value: Any) -> str:
    """The text of a masked result. JSON keeps its layout, and every value that was not replaced its spelling."""
    try:
        original, _ = jsontext.loads(original_text)
    except jsontext.JsonError:
        return str(cleaned_value)
    return respell(original_text, original, cleaned_value)
