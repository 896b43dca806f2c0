"""The addresses under /spend/."""

from django.urls import path
from django.views.generic import TemplateView

urlpatterns = [path("spend/", TemplateView.as_view(template_name="base.html"), name="spend")]
