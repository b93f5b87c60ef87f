"""The steps that views with a form share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest, ValidationError
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect

from console.views.access import WorkspaceRequest
from workspaces.errors import Conflict


def submitted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


@contextmanager
def errors_on(form: BaseForm) -> Iterator[None]:
    """Shows a service's refusal beside the field that it names, or else at the top of the form."""
    try:
        yield
    except ValidationError as error:
        by_field = error.message_dict if hasattr(error, "error_dict") else {"": error.messages}
        for field, problems in by_field.items():
            form.add_error(field if field in form.fields else None, ValidationError(list(problems)))
    except Conflict as conflict:
        form.add_error(None, str(conflict))


@contextmanager
def errors_as_messages(request: HttpRequest) -> Iterator[None]:
    """Shows a service's refusal on the next page, for an action that is a button and has no form to return to."""
    try:
        yield
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    except Conflict as conflict:
        messages.error(request, str(conflict))


@contextmanager
def errors_as_bad_request() -> Iterator[None]:
    """For parameters that only our own links set, so that there is no form to mend them in."""
    try:
        yield
    except ValidationError as error:
        raise BadRequest(" ".join(error.messages)) from None


def render_form(request: HttpRequest, template: str, context: Mapping[str, Any]) -> HttpResponse:
    """A form's page. A POST that ends here was refused."""
    return render(request, template, context, status=422 if request.method == "POST" else 200)


def url_of(request: WorkspaceRequest, name: str, *args: object) -> str:
    """The path of a page of the request's workspace."""
    return reverse(name, args=[request.workspace.pk, *args])


def query_of(request: HttpRequest) -> str:
    """The request's query string with its `?`, for a link to keep. Empty if it has none."""
    return f"?{request.GET.urlencode()}".removesuffix("?")


def redirect_to(request: WorkspaceRequest, name: str, *args: object) -> HttpResponse:
    return redirect_to_url(request, url_of(request, name, *args))


def redirect_to_url(request: WorkspaceRequest, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if request.htmx else HttpResponseRedirect(url)


def next_url(request: HttpRequest, fallback: str) -> str:
    """The page that the request asks to return to, if it is one of ours."""
    wanted = request.POST.get("next") or request.GET.get("next", "")
    is_local = wanted.startswith("/") and wanted.isprintable() and url_has_allowed_host_and_scheme(wanted, None)
    return wanted if is_local else fallback


def wants_fragment(request: WorkspaceRequest) -> bool:
    return bool(request.htmx) and not request.htmx.history_restore_request
