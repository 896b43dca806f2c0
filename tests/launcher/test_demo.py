"""A newcomer's first run. With `--installed PATH`, it is made with that command in place of this checkout."""

import re
from decimal import Decimal

import httpx2
from django.utils import translation

from tests.site import Site


def test_a_demo_run_completes_from_an_empty_folder_with_pages_styles_and_translations(tmp_path, pytestconfig):
    variables = {"IAGENIFY_DEMO_PACE": "0"}
    if installed := pytestconfig.getoption("installed"):
        site = Site(tmp_path, variables | {"PYTHONPATH": ""}, [installed])
    else:
        site = Site(tmp_path, variables)

    with site, httpx2.Client(base_url=site.url, follow_redirects=True, trust_env=False) as browser:
        run = site.wait_for_run(site.launch_demo())
        assert run["status"] == "completed"
        assert "30 June" in run["result"]
        assert Decimal(run["spent"]) > 0
        assert site.run("audit").stdout.endswith("is sound.\n")

        page = browser.get("/").raise_for_status().text
        assert "Sign in" in page
        assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', page)
        assert {browser.get(asset).status_code for asset in assets} == {200}
        with translation.override("pt-br"):
            assert (
                translation.gettext("Sign in") in browser.get("/", headers={"Accept-Language": "pt-BR"}).text
            )
        assert "Traceback" not in site.log()
