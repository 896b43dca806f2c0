"""The API's addresses, below /api/v1/. Its documentation is served from here, with no key and no CDN."""

from importlib.resources import files as files_of

from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.generic import TemplateView
from django.views.static import serve
from ninja import NinjaAPI

from runs.api import files, models, runs, spend, steps
from runs.api.access import ApiKey
from runs.api.refusals import handle_refusals, not_found
from runs.api.values import ExactParser

api = NinjaAPI(
    title="iagenify",
    version="1",
    description="Run AI agents under a budget. Amounts are decimal strings, in credits of US$ 0.01.",
    urls_namespace="api",
    auth=ApiKey(),
    parser=ExactParser(),
    docs_url=None,
)
handle_refusals(api)
for part in (runs, steps, files, models, spend):
    api.add_router("", part.router)

urlpatterns = [
    path("docs", TemplateView.as_view(template_name="api/docs.html"), name="api_docs"),
    re_path(
        r"^docs/(?P<path>swagger-ui(?:\.css|-bundle\.js|-init\.js))$",
        serve,
        {"document_root": files_of("ninja") / "static" / "ninja"},
    ),
    path("", csrf_exempt(not_found)),  # Ninja would answer its own root with a page.
    path("", api.urls),
    re_path("", csrf_exempt(not_found)),
]
