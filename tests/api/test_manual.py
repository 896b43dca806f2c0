import os
import re
import subprocess

from runs.api.urls import api
from tests.site import ROOT, Site

MANUAL = (ROOT / "docs" / "api.md").read_text()


def test_the_examples_print_what_their_comments_say(tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL))
    with Site(tmp_path, {"IAGENIFY_DEMO_PACE": "0"}) as site:
        env = os.environ | {"KEY": site.api_key, "URL": site.url, "no_proxy": "*"}
        shell = ["bash", "-e", "-o", "pipefail", "-c", script]
        done = subprocess.run(shell, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stdout + done.stderr
    promised = re.findall(r"  # (.*)", script)
    assert [line for line in done.stdout.splitlines() if line in promised] == promised
    assert "30 June" in done.stdout
    assert (tmp_path / "january.csv").read_text().startswith("id,time,")


def test_the_table_has_every_call_and_every_field_of_a_body():
    schema = api.get_openapi_schema(path_prefix="/")
    rows = dict(re.findall(r"^\| `([A-Z]+ /\S+)` (.*)", MANUAL, re.MULTILINE))
    calls = {
        f"{method.upper()} {re.sub(r'[a-z]+_id', 'id', path)}": operation
        for path, operations in schema["paths"].items()
        for method, operation in operations.items()
    }
    assert rows.keys() == calls.keys()
    for call in (call for call in calls if call.startswith("POST")):
        for body in re.findall(r"schemas/(\w+)", str(calls[call]["requestBody"])):
            fields = schema["components"]["schemas"][body]["properties"]
            assert [field for field in fields if f"`{field}`" not in rows[call]] == []
