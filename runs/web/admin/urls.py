"""The addresses of members, models and web search."""

from django.urls import path

from runs.web.admin import members, model_editor, overview, search

urlpatterns = [
    path("members/", members.members, name="members"),
    path("members/<int:pk>/", members.act, name="member"),
    path("models/", overview.models, name="models"),
    path("models/new/", model_editor.choose_provider, name="new_model"),
    path("models/new/<slug:provider>/", model_editor.add, name="add_model"),
    path("models/<int:pk>/", model_editor.edit, name="edit_model"),
    path("models/<int:pk>/test/", model_editor.test, name="test_model"),
    path("models/<int:pk>/remove/", model_editor.remove, name="remove_model"),
    path("models/search/", search.edit, name="edit_search"),
    path("models/search/remove/", search.remove, name="remove_search"),
]
