"""Cursor paging for lists that grow, newest first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from django import forms
from django.core.exceptions import BadRequest
from django.db.models import BigIntegerField, Model, Q, QuerySet
from django.http import HttpRequest
from django.utils.http import urlencode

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

    kept = {"q": query} if query else {}
    next_url = f"{list_url}?{urlencode({**kept, 'before': shown[-1].pk})}" if len(found) > PAGE_SIZE else ""
    first_url = f"{list_url}?{urlencode(kept)}" if before else ""
    return Page(shown, query, next_url, first_url)
