"""A policy's Simulate and Shadow report tabs."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST
from django_htmx.http import push_url

from console.forms.event_filters import EventFilterForm
from console.forms.query_strings import number_in
from console.forms.simulate import SAVED, SimulateForm
from console.presentation.event_links import RANGES, LogLinks
from console.views.access import WorkspaceRequest, fetch, requires
from console.views.responses import errors_on, redirect_to, submitted, url_of, wants_fragment
from firewall.models import Policy, Simulation
from firewall.services.events.groups import SHADOW_VERDICTS
from firewall.services.events.shadow_report import shadow_report
from firewall.services.policies.loading import compiled
from firewall.services.replay import simulations
from firewall.services.rules.names import rule_names
from workspaces.models import Role

MAX_ROWS = 200


@requires(Role.MEMBER)
def policy_simulate(request: WorkspaceRequest, policy_id: int) -> HttpResponse:
    policy = fetch(request, Policy, policy_id)
    packs = (f"{kind}:{request.GET[kind]}" for kind in ("preset", "template") if kind in request.GET)
    form = SimulateForm(submitted(request), policy, initial={"source": next(packs, SAVED)})
    simulation, status = None, 422 if form.is_bound else 200
    if form.is_valid():
        try:
            with errors_on(form):
                draft, preset = form.subject()
                simulation = simulations.start(draft, form.scope(), actor=request.membership, preset=preset)
                status = 200
        except PermissionDenied as refusal:
            form.add_error(None, str(refusal))
            # htmx shows the form again only for a 422.
            status = 422 if request.htmx else 403
    elif run := number_in(request.GET, "run"):
        simulation = simulations.visible_to(request.membership).filter(pk=run).first()
    context = {"policy": policy, "tab": "simulate", "form": form} | (_progress(simulation) if simulation else {})
    response = render(request, "simulate/_form.html" if wants_fragment(request) else "simulate/tab.html", context)
    response.status_code = status
    if simulation and form.is_bound:
        push_url(response, f"{url_of(request, 'policy_simulate', policy.pk)}?run={simulation.pk}")
    return response


@requires(Role.MEMBER)
def simulation_progress(request: WorkspaceRequest, policy_id: int, simulation_id: int) -> HttpResponse:
    simulation = get_object_or_404(simulations.visible_to(request.membership), pk=simulation_id)
    return render(request, "simulate/_run.html", {"policy": fetch(request, Policy, policy_id)} | _progress(simulation))


@requires(Role.MEMBER)
@require_POST
def simulation_stop(request: WorkspaceRequest, policy_id: int, simulation_id: int) -> HttpResponse:
    policy = fetch(request, Policy, policy_id)
    get_object_or_404(simulations.visible_to(request.membership), pk=simulation_id).delete()
    return redirect_to(request, "policy_simulate", policy.pk)


@requires(Role.MEMBER)
def policy_shadow(request: WorkspaceRequest, policy_id: int) -> HttpResponse:
    policy = fetch(request, Policy, policy_id)
    chosen = since if (since := request.GET.get("since")) in RANGES else "7d"
    query = QueryDict(f"since={chosen}&policy_id={policy.pk}")
    report = shadow_report(request.workspace.pk, policy.pk, EventFilterForm(query).wanted().first_id)
    links = LogLinks(request.workspace.pk, query)
    context = {
        "policy": policy,
        "tab": "shadow",
        "ranges": RANGES,
        "chosen": chosen,
        "report": report,
        "figures": [(verdict, report.by_verdict[verdict]) for verdict in SHADOW_VERDICTS],
        "rows": [
            (row, links.only(tool_name=row.tool_name, shadow_verdict=row.shadow_verdict))
            for row in report.rows[:MAX_ROWS]
        ],
        "rule_names": rule_names(request.workspace.pk, (row.rule_id for row in report.rows if not row.rule_label)),
        "shadow_rules": sum(rule.shadow for rule in compiled(policy).policy.rules),
    }
    return render(request, "simulate/shadow.html", context)


def _progress(simulation: Simulation) -> dict[str, Any]:
    return {"simulation": simulation, "report": simulations.report_of(simulation)}
