"""The links between the pages of a list, and cursor paging for lists that grow, newest first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django import forms
from django.core.exceptions import BadRequest
from django.core.paginator import Page as NumberedPage
from django.db.models import BigIntegerField, Model, Q, QuerySet
from django.http import HttpRequest

PAGE_SIZE = 50

M = TypeVar("M", bound=Model)


class ListQuery(forms.Form):
    q = forms.CharField(required=False)
    before = forms.IntegerField(required=False, min_value=1, max_value=BigIntegerField.MAX_BIGINT)


@dataclass
class Page(Generic[M]):
    rows: list[M]
    query: str
    next_url: str
    first_url: str

    def __iter__(self) -> Iterator[M]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def page_of(request: HttpRequest, rows: QuerySet[M], list_url: str, *, search_in: tuple[str, ...] = ()) -> Page[M]:
    """The page that the request's `before` names, among the rows that hold its `q` in one of the fields."""
    form = ListQuery(request.GET)
    if not form.is_valid():
        raise BadRequest(form.errors.as_text())
    query, before = form.cleaned_data["q"], form.cleaned_data["before"]
    if query:
        rows = rows.filter(Q(*((f"{field}__icontains", query) for field in search_in), _connector=Q.OR))
    if before:
        rows = rows.filter(pk__lt=before)
    found = list(rows.order_by("-pk")[: PAGE_SIZE + 1])
    shown = found[:PAGE_SIZE]
    links = pager(request, list_url, "before", shown[-1].pk if len(found) > PAGE_SIZE else None)
    return Page(shown, query, **links)


def pager(request: HttpRequest, list_url: str, parameter: str, following: object | None) -> dict[str, str]:
    """`next_url` and `first_url`, each empty where it has no use. They keep the request's other parameters."""
    query = request.GET.copy()
    is_later_page = bool(query.pop(parameter, None))
    first_url = f"{list_url}?{query.urlencode()}".removesuffix("?") if is_later_page else ""
    query[parameter] = str(following)
    return {"next_url": f"{list_url}?{query.urlencode()}" if following else "", "first_url": first_url}


def numbered_pager(request: HttpRequest, list_url: str, page: "NumberedPage[Any]") -> dict[str, str]:
    return pager(request, list_url, "page", page.number + 1 if page.has_next() else None)
