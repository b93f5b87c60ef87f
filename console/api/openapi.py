"""What the generated OpenAPI description cannot work out from the views alone."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.renderers import OpenApiJsonRenderer
from drf_spectacular.utils import Direction, OpenApiParameter
from rest_framework import serializers

from console.api.base import WORKSPACE_HEADER, WorkspaceView

_WORKSPACE = OpenApiParameter(
    WORKSPACE_HEADER,
    int,
    OpenApiParameter.HEADER,
    description="A workspace's id. A session defaults to the one that it opened last, and a token has only its own.",
)


class ProblemSerializer(serializers.Serializer[Any]):
    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        messages = serializers.ListField(child=serializers.CharField())
        return {
            "code": serializers.CharField(),
            "message": serializers.CharField(),
            "fields": serializers.DictField(child=messages, help_text="Messages by field, such as `rules[2].verdict`."),
        }


class RefusalSerializer(serializers.Serializer[Any]):
    error = ProblemSerializer()


class WorkspaceSchema(AutoSchema):
    """Adds what the routes share: the header that chooses a workspace, and the shape of a refusal."""

    def get_override_parameters(self) -> list[Any]:
        return [_WORKSPACE] if isinstance(self.view, WorkspaceView) else []

    def _get_response_bodies(self, direction: Direction = "response") -> dict[str, Any]:
        # A view may give a plain schema, alone or for 200. It is the whole body, even of a list.
        given: Any = self.get_response_serializers()
        bodies = {} if _is_schema(given) else super()._get_response_bodies(direction)
        if isinstance(given, dict) and _is_schema(whole := given.get(200, given)):
            bodies["200"] = _json("", whole)
        refusal = self.resolve_serializer(RefusalSerializer(), "response").ref
        return bodies | {"4XX": _json("Refused. Nothing was changed.", refusal)}


def _is_schema(given: object) -> bool:
    return isinstance(given, dict) and "type" in given


def _json(description: str, schema: object) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


class ApiTokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "console.api.authentication.ApiTokenAuthentication"
    name = "apiToken"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, Any]:
        return {"type": "http", "scheme": "bearer"}


@require_safe
def description(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_generated(), content_type="application/json")


@cache
def _generated() -> bytes:
    """Once: anyone may ask for it, and generating it takes time from agents."""
    schema = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    return bytes(OpenApiJsonRenderer().render(schema, renderer_context={}))
