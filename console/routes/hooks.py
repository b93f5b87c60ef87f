"""Setting up the platforms that ask a hook."""

from django.urls import path

from console.views import hooks

urlpatterns = [path("hooks", hooks.hook_setup, name="hook_setup")]
