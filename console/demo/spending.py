"""The sample workspace's prices and caps. The coding agent's busiest runs reach theirs."""

from decimal import Decimal

from console.demo.scripts import CODING, DATA, SUPPORT
from firewall.models import Policy
from firewall.services.rules import rules
from firewall.services.spend import prices
from workspaces.models import Membership

# Dollars for a million tokens: input, output, cache read.
_PRICES = {CODING.model: ("5", "25", "0.5"), SUPPORT.model: ("0.4", "1.6", "0.1"), DATA.model: ("2", "8", "0.5")}
_CAPS = {CODING.key: ("Budget for one task", 75, "run"), SUPPORT.key: ("Daily budget", 200, "key_day")}


def set_up(policy_of_key: dict[str, Policy], owner: Membership) -> None:
    for model, rates in _PRICES.items():
        fields = dict(zip(prices.RATE_FIELDS, map(Decimal, rates), strict=False))
        prices.create_price(actor=owner, model_glob=model, **fields)
    for key, (label, cents, scope) in _CAPS.items():
        cap = {"label": label, "tool_name_glob": "*", "verdict": "cap_cost"}
        rules.add_rule(policy_of_key[key], cap | {"cap_cost_cents": cents, "cap_cost_scope": scope}, actor=owner)
