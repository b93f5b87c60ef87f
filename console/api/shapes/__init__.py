"""OpenAPI shapes of what no serializer describes."""
