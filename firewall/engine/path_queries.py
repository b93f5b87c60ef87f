"""The rest of JSONPath (RFC 9535): filters, slices and escapes. Imported only when a policy uses them."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathError, JSONPathRecursionError
from jsonpath_rfc9535.function_extensions import ExpressionType, FilterFunction

from firewall.engine.patterns import Pattern
from firewall.engine.truth import OperandError


class _Re2Function(FilterFunction):
    """`match()` and `search()` on RE2: the library's own backtrack."""

    arg_types = [ExpressionType.VALUE, ExpressionType.VALUE]
    return_type = ExpressionType.LOGICAL

    def __init__(self, *, whole: bool) -> None:
        self.whole = whole

    def __call__(self, text: object, source: object) -> bool:
        if not isinstance(text, str) or not isinstance(source, str):
            return False
        pattern = Pattern(source)
        return pattern.matches_whole(text) if self.whole else pattern.find(text) >= 0


class _Environment(JSONPathEnvironment):
    def setup_function_extensions(self) -> None:
        super().setup_function_extensions()
        self.function_extensions["match"] = _Re2Function(whole=True)
        self.function_extensions["search"] = _Re2Function(whole=False)

    def validate_function_extension_signature(self, token: Any, args: list[Any]) -> list[Any]:
        args = super().validate_function_extension_signature(token, args)
        if token.value in ("match", "search"):
            source = getattr(args[1], "value", None)
            if not isinstance(source, str):
                raise OperandError(f"The pattern of {token.value}() must be written in the path, in quotes.")
            Pattern(source)
        return args


_ENVIRONMENT = _Environment()


def compile_query(path: str) -> Callable[[Any], list[Any]]:
    try:
        query = _ENVIRONMENT.compile(path)
    except OperandError:
        raise
    except (JSONPathError, RecursionError, ValueError, OverflowError) as error:
        raise OperandError(f"This is not a valid JSONPath: {error}.") from None

    def select(root: Any) -> list[Any]:
        try:
            return [_at(root, node.location) for node in query.finditer(_with_floats(root))]
        except JSONPathRecursionError:
            raise RecursionError from None

    return select


def _with_floats(value: Any) -> Any:
    """The library's filters do not take a `Decimal` for a number."""
    if isinstance(value, dict):
        return {key: _with_floats(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_with_floats(child) for child in value]
    return float(value) if isinstance(value, Decimal) else value


def _at(value: Any, location: tuple[int | str, ...]) -> Any:
    for step in location:
        value = value[step]
    return value
