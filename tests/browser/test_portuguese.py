"""A Brazilian browser gets Portuguese with no setting: in pages, live updates, amounts and errors."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import PATIENCE


@pytest.fixture(scope="module")
def signed_in(chromium, site):
    context = chromium.new_context(base_url=site.url, locale="pt-BR", viewport={"width": 360, "height": 700})
    context.set_default_timeout(PATIENCE)
    page = context.new_page()
    page.goto(site.login_link())
    with page.expect_navigation():
        page.get_by_role("button", name="Entrar").click()
    page.close()
    return context


def test_the_example_is_run_and_continued_in_portuguese(page):
    page.goto("/")
    page.get_by_role("button", name="Executar o exemplo").click()
    expect(page.locator("#connection")).to_have_text("Ao vivo")
    page.evaluate("window.neverReloaded = true")
    expect(page.get_by_role("heading", name="O orçamento acabou")).to_be_visible()
    expect(page.locator("#meter")).to_contain_text(re.compile(r"\d,\d\d de 9 créditos"))
    expect(page.locator("#result-text")).to_contain_text("O que dizem os documentos")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    budget, go_on = page.get_by_label("Novo orçamento"), page.get_by_role("button", name="Continuar")
    budget.first.fill("1,5")
    go_on.click()
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"maior que os \d+,\d+ créditos já gastos"))
    budget.first.fill("1.234,50")
    expect(page.locator("#decision")).to_contain_text("1.234,5 créditos = US$ 12,35")
    go_on.click()

    expect(page).to_have_title(re.compile("^Concluída · Compare estes fretes"))
    expect(page.get_by_role("meter")).to_have_attribute("aria-valuemax", "1234.5")
    expect(page.locator("#steps")).to_contain_text("Subagente 1")
    expect(page.locator("#steps")).to_contain_text("Aviso ao agente · Restam")
    expect(page.locator("#result")).to_contain_text("Resposta final")
    assert page.evaluate("window.neverReloaded")

    page.get_by_role("tab", name="Extrato").click()
    expect(page.locator("#statement")).to_contain_text("Simulado, sem custo real")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.evaluate("scrollTo(0, 0)")
    expect(page.get_by_role("link", name="Conta", exact=True)).to_be_in_viewport(ratio=0.99)
