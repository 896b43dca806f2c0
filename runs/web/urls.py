"""The addresses of the pages about runs."""

from django.urls import include, path

from runs.web import decision, files, launch, run_list, run_page

ONE_RUN = [
    path("", run_page.run_page, name="run"),
    path("steps/<int:step_id>/", run_page.step_details, name="step_details"),
    path("steps/before/<int:before>/", run_page.earlier_steps, name="earlier_steps"),
    path("sources/", run_page.sources_tab, name="sources_tab"),
    path("statement/", run_page.statement_tab, name="statement_tab"),
    path("compare/", run_page.comparison, name="comparison"),
    path("files/", files.files_tab, name="files_tab"),
    path("files/<str:name>", files.download, name="download"),
    path("preview/<str:name>", files.preview, name="preview"),
    path("files.zip", files.download_all, name="download_all"),
    path("result.md", files.download_result, name="download_result"),
    path("calls/<int:call_id>.txt", files.download_call_result, name="download_call_result"),
    path("choices/", decision.choices, name="choices"),
    path("echo/", decision.echo_budget, name="echo_budget"),
    path("quote/", decision.quote_write_up, name="quote_write_up"),
    path("stop/", decision.stop, name="stop_run"),
    path("continue/", decision.continue_run, name="continue_run"),
    path("relaunch/", decision.relaunch, name="relaunch_run"),
    path("dismiss/", decision.dismiss, name="dismiss_run"),
    path("delete/", decision.delete, name="delete_run"),
]

urlpatterns = [
    path("", run_list.run_list, name="runs"),
    path("runs/total/", run_list.filter_total, name="filter_total"),
    path("runs/new/", launch.new_run, name="new_run"),
    path("runs/new/outlook/", launch.foresee, name="foresee"),
    path("runs/example/", launch.launch_example, name="launch_example"),
    path("runs/<int:pk>/", include(ONE_RUN)),
    path("uploads/", files.upload, name="upload"),
]
