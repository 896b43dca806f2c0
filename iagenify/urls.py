"""Every address that the server answers."""

from django.urls import include, path

urlpatterns = [
    path("", include("runs.web.urls")),
    path("", include("runs.web.accounts.urls")),
    path("", include("runs.web.admin.urls")),
    path("", include("runs.web.spend.urls")),
    path("api/v1/", include("runs.api.urls")),
]
