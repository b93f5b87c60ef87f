"""The directory of callers, and lookups."""

from django.urls import path

from console.views import callers, lookups

urlpatterns = [
    path("callers", callers.caller_list, name="caller_list"),
    path("callers/new", callers.caller_create, name="caller_create"),
    path("callers/import", callers.caller_import, name="caller_import"),
    path("callers/export", callers.caller_export, name="caller_export"),
    path("callers/<int:caller_id>", callers.caller_edit, name="caller_edit"),
    path("callers/<int:caller_id>/delete", callers.caller_delete, name="caller_delete"),
    path("callers/lookups", lookups.lookup_list, name="lookup_list"),
    path("callers/lookups/new", lookups.lookup_create, name="lookup_create"),
    path("callers/lookups/<int:lookup_id>", lookups.lookup_detail, name="lookup_detail"),
    path("callers/lookups/<int:lookup_id>/edit", lookups.lookup_edit, name="lookup_edit"),
    path("callers/lookups/<int:lookup_id>/delete", lookups.lookup_delete, name="lookup_delete"),
]
