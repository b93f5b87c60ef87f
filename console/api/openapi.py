"""What the generated OpenAPI description cannot work out from the views alone."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema


class WorkspaceSchema(AutoSchema):
    pass


class ApiTokenScheme(OpenApiAuthenticationExtension):
    target_class = "console.api.authentication.ApiTokenAuthentication"
    name = "apiToken"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, Any]:
        return {"type": "http", "scheme": "bearer"}
