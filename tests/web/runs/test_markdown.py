import pytest

from runs.web.markdown import to_html


def test_html_stays_text():
    assert to_html("<script>alert(1)</script>") == "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>\n"


def test_an_image_becomes_a_link():
    page = to_html("![A chart](http://127.0.0.1:9/chart.png)")
    assert "<img" not in page
    assert 'href="http://127.0.0.1:9/chart.png"' in page
    assert 'rel="noopener noreferrer nofollow">A chart</a>' in page


@pytest.mark.parametrize(
    "address", ["javascript:alert(1)", "data:image/png;base64,AAAA", "/logout/", "#result"]
)
def test_a_link_leads_only_to_the_web_or_to_mail(address):
    assert "href" not in to_html(f"[a]({address}) ![b]({address})")


def test_tables_align_without_a_style_attribute_and_headings_stay_below_the_pages_own():
    page = to_html("# Prices\n\n| a | b |\n|:-:|--:|\n| x | 1 |")
    assert "<h3>Prices</h3>" in page
    assert '<td class="number">1</td>' in page
    assert "style" not in page
