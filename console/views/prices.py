from decimal import Decimal

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from console.forms.prices import PriceForm
from console.views.access import WorkspaceRequest, fetch, requires
from console.views.responses import (
    errors_as_messages,
    errors_on,
    next_url,
    redirect_to,
    redirect_to_url,
    render_form,
    submitted,
    url_of,
)
from firewall.models import Price
from firewall.services.spend import prices, reports
from workspaces.models import Role


@requires(Role.ADMIN)
def price_list(request: WorkspaceRequest) -> HttpResponse:
    context = {
        "prices": request.workspace.prices.order_by("model_glob"),
        "unpriced": reports.unpriced_models(request.workspace.pk),
    }
    return render(request, "prices/list.html", context)


@requires(Role.ADMIN)
def price_create(request: WorkspaceRequest) -> HttpResponse:
    form = PriceForm(submitted(request), initial={"model_glob": request.GET.get("model", "")})
    back_url = next_url(request, url_of(request, "price_list"))
    if form.is_valid():
        with errors_on(form):
            price = prices.create_price(actor=request.membership, **form.cleaned_data)
            messages.success(request, f"Priced “{price}”.")
            return redirect_to_url(request, back_url)
    return render_form(request, "prices/form.html", {"form": form, "back_url": back_url})


@requires(Role.ADMIN)
@require_POST
def price_at_zero(request: WorkspaceRequest) -> HttpResponse:
    free = {"input_usd_per_mtok": Decimal(0), "output_usd_per_mtok": Decimal(0)}
    with errors_as_messages(request):
        price = prices.create_price(actor=request.membership, model_glob=request.POST.get("model", ""), **free)
        messages.success(request, f"“{price}” now costs nothing, and passes under a cap.")
    return redirect_to_url(request, next_url(request, url_of(request, "price_list")))


@requires(Role.ADMIN)
def price_edit(request: WorkspaceRequest, price_id: int) -> HttpResponse:
    price = fetch(request, Price, price_id)
    form = PriceForm(submitted(request), initial=prices.described(price))
    if form.is_valid_edit():
        with errors_on(form):
            prices.update_price(price, actor=request.membership, **form.cleaned_data)
            messages.success(request, f"Saved the price of “{price}”.")
            return redirect_to(request, "price_list")
        price.refresh_from_db()
    context = {"form": form, "price": price, "back_url": url_of(request, "price_list")}
    return render_form(request, "prices/form.html", context)


@requires(Role.ADMIN)
@require_POST
def price_delete(request: WorkspaceRequest, price_id: int) -> HttpResponse:
    price = fetch(request, Price, price_id)
    prices.delete_price(price, actor=request.membership)
    messages.success(request, f"Deleted the price of “{price}”.")
    return redirect_to(request, "price_list")
