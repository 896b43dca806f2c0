"""The addresses of members, models and web search."""

from django.urls import path
from django.views.generic import TemplateView

urlpatterns = [
    path("members/", TemplateView.as_view(template_name="admin/members.html"), name="members"),
    path("models/", TemplateView.as_view(template_name="admin/models.html"), name="models"),
]
