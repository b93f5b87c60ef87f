from decimal import Decimal
from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.base import Collection, StrictSerializer
from firewall.models import Price
from firewall.services.spend import prices
from workspaces.models import Role


class _Rate(serializers.DecimalField):
    """A program that works a price out sends 2.4999999999999996. One that would round to nothing is refused."""

    def __init__(self, **options: Any) -> None:
        super().__init__(max_digits=15, decimal_places=6, coerce_to_string=False, **options)

    def validate_precision(self, value: Decimal) -> Decimal:
        rounded = round(value, 6) if value.adjusted() < 15 else value
        return super().validate_precision(rounded or value)


class PriceSerializer(StrictSerializer):
    id = serializers.IntegerField(read_only=True)
    model_glob = serializers.CharField()
    input_usd_per_mtok = _Rate()
    output_usd_per_mtok = _Rate()
    cache_read_usd_per_mtok = _Rate(required=False, allow_null=True, help_text="Null: the input price.")
    cache_write_usd_per_mtok = _Rate(required=False, allow_null=True, help_text="Null: the input price.")
    created_at = serializers.DateTimeField(read_only=True)


class Prices(Collection):
    queryset = Price.objects.all()
    serializer_class = PriceSerializer
    read_role = write_role = Role.ADMIN

    def create(self, request: Request) -> Response:
        return self.reply(prices.create_price(actor=self.actor, **self.validated()), 201)

    def partial_update(self, request: Request, **_: Any) -> Response:
        return self.reply(prices.update_price(self.get_object(), actor=self.actor, **self.validated()))

    def destroy(self, request: Request, **_: Any) -> Response:
        prices.delete_price(self.get_object(), actor=self.actor)
        return Response(status=204)
