"""The addresses of the pages about runs."""

from django.urls import path
from django.views.generic import TemplateView

urlpatterns = [
    path("", TemplateView.as_view(template_name="base.html"), name="runs"),
    path("runs/new/", TemplateView.as_view(template_name="base.html"), name="new_run"),
    path("runs/<int:pk>/", TemplateView.as_view(template_name="base.html"), name="run"),
]
