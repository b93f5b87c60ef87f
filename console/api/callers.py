from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.base import Collection, StrictSerializer
from firewall.models import KnownCaller
from firewall.services import callers
from workspaces.models import Role


class CallerSerializer(StrictSerializer):
    id = serializers.IntegerField(read_only=True)
    user = serializers.CharField()
    role = serializers.CharField(required=False, allow_blank=True)
    attributes = serializers.DictField(required=False, help_text="Rules read each as `caller.<name>`.")
    created_at = serializers.DateTimeField(read_only=True)


class Callers(Collection):
    queryset = KnownCaller.objects.all()
    serializer_class = CallerSerializer
    read_role, write_role = Role.DEVELOPER, Role.ADMIN

    def create(self, request: Request) -> Response:
        return self.reply(callers.create_caller(actor=self.actor, **self.validated()), 201)

    def partial_update(self, request: Request, **_: Any) -> Response:
        """`attributes` replaces all of them."""
        return self.reply(callers.update_caller(self.get_object(), actor=self.actor, **self.validated()))

    def destroy(self, request: Request, **_: Any) -> Response:
        callers.delete_caller(self.get_object(), actor=self.actor)
        return Response(status=204)
