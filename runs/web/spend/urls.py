"""The addresses under /spend/."""

from django.urls import path

from runs.web.spend import pages

urlpatterns = [
    path("spend/", pages.overview, name="spend"),
    path("spend/charges/", pages.charge_list, name="charges"),
    path("spend/charges.csv", pages.download, name="charges_csv"),
    path("spend/charges/<int:pk>/correct/", pages.correct, name="correct_charge"),
    path("spend/overshoot/", pages.overshoot, name="overshoot"),
]
