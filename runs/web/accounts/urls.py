"""The addresses for signing in and for a person's own account."""

from django.urls import path

from runs.web.accounts import profile, sessions

urlpatterns = [
    path("login/", sessions.sign_in, name="login"),
    path("login/<str:token>/", sessions.sign_in_by_link, name="login_link"),
    path("logout/", sessions.sign_out, name="logout"),
    path(
        "welcome/", profile.password, {"template": "accounts/welcome.html", "onward": "runs"}, name="welcome"
    ),
    path("account/", profile.account, name="account"),
    path(
        "account/password/",
        profile.password,
        {"template": "accounts/password.html", "onward": "account"},
        name="password",
    ),
    path("account/keys/", profile.new_key, name="new_key"),
    path("account/keys/<int:pk>/revoke/", profile.revoke_key, name="revoke_key"),
]
