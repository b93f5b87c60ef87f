"""Lists are `{"results", "next"}`, paged by id so that rows added meanwhile shift nothing."""

from typing import Any

from django.db.models import QuerySet
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from console import links
from console.api.fields import number_in

DEFAULT_LIMIT = 100
MAX_LIMIT = 500


def limit_of(request: Request) -> int:
    return min(number_in(request.query_params, "limit") or DEFAULT_LIMIT, MAX_LIMIT)


def page(request: Request, results: Any, cursor: object | None) -> Response:
    """`cursor` is where the next page starts, or None on the last one."""
    here = links.origin(request) + request.get_full_path()
    return Response(
        {"results": results, "next": None if cursor is None else replace_query_param(here, "cursor", str(cursor))}
    )


class IdPagination(BasePagination):
    """Oldest first, or newest first when the view sets `newest_first`. A plain list is paged by position."""

    def paginate_queryset(self, queryset: Any, request: Request, view: APIView | None = None) -> list[Any]:
        self.request = request
        limit, cursor = limit_of(request), number_in(request.query_params, "cursor") or 0
        if not isinstance(queryset, QuerySet):
            self.cursor = cursor + limit if len(queryset) > cursor + limit else None
            return list(queryset[cursor : cursor + limit])
        order, beyond = ("-pk", "pk__lt") if getattr(view, "newest_first", False) else ("pk", "pk__gt")
        rows = list((queryset.filter(**{beyond: cursor}) if cursor else queryset).order_by(order)[: limit + 1])
        self.cursor = rows[limit - 1].pk if len(rows) > limit else None
        return rows[:limit]

    def get_paginated_response(self, data: Any) -> Response:
        return page(self.request, data, self.cursor)

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        return {
            "type": "object",
            "required": ["results", "next"],
            "properties": {"results": schema, "next": {"type": "string", "format": "uri", "nullable": True}},
        }

    def get_schema_operation_parameters(self, view: APIView) -> list[dict[str, Any]]:
        limit = {"type": "integer", "minimum": 1, "maximum": MAX_LIMIT, "default": DEFAULT_LIMIT}
        return [
            {"name": "limit", "in": "query", "schema": limit},
            {"name": "cursor", "in": "query", "schema": {"type": "string"}, "description": "As `next` gives it."},
        ]
