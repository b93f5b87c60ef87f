from django.urls import path

from console.views import home

urlpatterns = [
    path("", home.workspace_home, name="workspace_home"),
]
