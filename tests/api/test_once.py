import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from runs import uploads
from runs.models import IdempotentCall, LimitChange, Run, Upload
from tests.api.conftest import ORDER, refused
from tests.reports.books import charge, ended_run


def at_once(count, call):
    barrier = threading.Barrier(count)

    def racer(_):
        barrier.wait()
        try:
            return call().json()["id"]
        finally:
            connection.close()

    with ThreadPoolExecutor(count) as pool:
        return set(pool.map(racer, range(count)))


def test_every_post_takes_effect_once(admin, admin_api):
    run = ended_run(admin)
    model = {"name": "m", "provider": "ollama", "model": "m", "prices": {"input": 0, "output": 0}}
    posts = {
        "/models": model,
        "/runs": ORDER,
        f"/charges/{charge(run, 5, estimated=True).pk}/correct": {"credits": "2"},
        f"/runs/{run.pk}/relaunch": {"budget": "9"},
        f"/runs/{run.pk}/continue": {"budget": "70"},
        f"/runs/{run.pk}/stop": {},
    }
    for path, body in posts.items():
        first, again = (admin_api.post(path, body, once=path) for _ in range(2))
        assert first.status_code == again.status_code < 300
        assert first.json() == again.json()
    assert (Run.objects.count(), LimitChange.objects.count(), run.charges.count()) == (3, 4, 2)


def test_a_key_is_for_one_request_of_one_user(api, admin_api):
    run = api.launch(once="k").json()["id"]
    assert api.post("/runs", dict(reversed(ORDER.items())) | {"label": None}, once="k").json()["id"] == run
    assert refused(api.launch(once="k", budget="51")) == "Idempotency-Key"
    assert refused(api.post(f"/runs/{run}/stop", once="k")) == "Idempotency-Key"
    assert refused(api.launch(once="")) == refused(api.launch(once="k" * 256)) == "Idempotency-Key"
    assert admin_api.launch(once="k").json()["id"] != run


def test_a_refusal_or_a_crash_leaves_the_key_unused(api, monkeypatch):
    assert refused(api.launch(once="k", budget="0")) == "budget"
    save = IdempotentCall.save

    def crash_at_the_end(call, **options):
        if call.subject:
            raise OSError("The disk is full")
        save(call, **options)

    with monkeypatch.context() as patched:
        patched.setattr(IdempotentCall, "save", crash_at_the_end)
        with pytest.raises(OSError, match="disk is full"):
            api.launch(once="k")
    assert not Run.objects.exists()
    assert api.launch(once="k").status_code == 201


def test_duplicates_that_race_make_one_run(transactional_db, api):
    assert at_once(8, lambda: api.launch(once="k")) == {Run.objects.get().pk}


def test_uploads_that_race_keep_one_file_and_read_it_outside_a_transaction(
    transactional_db, api, monkeypatch
):
    extract, in_transaction = uploads.extract, []

    def watched(*arguments):
        in_transaction.append(connection.in_atomic_block)
        return extract(*arguments)

    monkeypatch.setattr(uploads, "extract", watched)
    assert at_once(3, lambda: api.upload("a.txt", b"Text", once="k")) == {str(Upload.objects.get().pk)}
    assert list(Upload.objects.get().folder.parent.iterdir()) == [Upload.objects.get().folder]
    assert set(in_transaction) == {False}
    assert refused(api.upload("a.txt", b"Other", once="k")) == "Idempotency-Key"
