"""Browsers, as an admin, a member and a stranger would have them."""

import re

from django.test import Client

PASSWORD = "plum lantern river"


def browser_of(user=None, **defaults):
    client = Client(**defaults)
    if user:
        client.force_login(user)
    return client


def with_password(user):
    user.set_password(PASSWORD)
    user.save()
    return user


def sign_in(client, name, password=PASSWORD, path="/login/"):
    return client.post(path, {"username": name, "password": password})


def is_signed_in(client):
    return client.get("/account/").status_code == 200


def shown_once(response):
    return re.search(r'id="secret">([^<]+)<', response.text)[1]
