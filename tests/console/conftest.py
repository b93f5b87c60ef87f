import pytest
from django.urls import reverse


@pytest.fixture
def url(workspace):
    """`url("policy_detail", 7)` is the path of a page of the workspace."""
    return lambda name, *args: reverse(name, args=[workspace.pk, *args])
