"""Pages outside any workspace."""

from django.urls import path

from console.views import home

urlpatterns = [
    path("", home.home, name="home"),
]
