from django.urls import path

from console.views import prices, runs

urlpatterns = [
    path("runs", runs.run_list, name="run_list"),
    path("runs/<run:run>", runs.run_detail, name="run_detail"),
    path("settings/prices", prices.price_list, name="price_list"),
    path("settings/prices/new", prices.price_create, name="price_create"),
    path("settings/prices/zero", prices.price_at_zero, name="price_at_zero"),
    path("settings/prices/<int:price_id>", prices.price_edit, name="price_edit"),
    path("settings/prices/<int:price_id>/delete", prices.price_delete, name="price_delete"),
]
