import json
import struct
from datetime import date, datetime, timedelta
from io import BytesIO

import docx
import pypdf
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runs.notices import Problem
from runs.tools.documents import limits
from runs.tools.documents.extraction import extract_as
from tests.tools.samples import pdf, saved, unzipped, workbook, zipped

PROSE = "Preço da “ação” — 5 €\nSão Paulo\n"
TABLE = "Cidade,Valor\nSão Paulo,1234.50\nBelém,-7.25\nNatal,2000\n"
BRAZILIAN = "Cidade;Valor\r\nSão Paulo;1.234,50\r\nBelém;-7,25\r\nNatal;2.000\r\n"
OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500)


def word(body, **parts):
    xmlns = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    parts["document"] = f"<w:body>{body}</w:body>"
    return zipped({f"word/{name}.xml": f"<w:{name} {xmlns}>{xml}</w:{name}>" for name, xml in parts.items()})


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def locked_pdf(password):
    writer, file = pypdf.PdfWriter(clone_from=BytesIO(pdf("Open me"))), BytesIO()
    writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file)
    return file.getvalue()


def zip_bomb():
    data = bytearray(word(""))
    struct.pack_into("<I", data, data.index(b"PK\x01\x02") + 24, 2**31)  # The size that it unpacks to.
    return bytes(data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(read, encoding, line_end):
    assert read("NOTAS.TXT", PROSE.replace("\n", line_end).encode(encoding))[0] == PROSE


@pytest.mark.parametrize(
    "text",
    ["é\n", "Ação\n", "→ ✓ ±½ ░▒▓ §§ ¶\n", "東京 Москва\n", "{}[]<>|~^$#@\n", "\x1b[31mErro\x1b[0m é\n"],
)
def test_short_or_unusual_utf8_is_unchanged(read, text):
    assert read("a.md", text.encode())[0] == text


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    words=st.lists(
        st.sampled_from(["ação", "NÃO", "é", "°", "º", "€", "“x”", "|", "1,5", "§", "of"]), min_size=1
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_no_mix_of_western_words_is_garbled(read, words, encoding):
    assert read("a.txt", " ".join(words).encode(encoding))[0] == " ".join(words) + "\n"


def test_large_text_reads_the_same_as_small(read):
    assert read("a.txt", (PROSE * 40_000).encode("cp1252"))[0] == PROSE * 40_000


def test_json_letters_are_searchable_and_its_meaning_is_unchanged(read):
    value = {"cidade": 'São "Paulo" 😀', "path": "c:\\u00e9", "id": 12345678901234567890123}
    text, _ = read("a.json", json.dumps(value).encode())
    assert "São" in text
    assert json.loads(text) == value


@pytest.mark.parametrize(
    "data",
    [
        TABLE.encode(),
        BRAZILIAN.encode("cp1252"),
        BRAZILIAN.replace(";", "\t").encode("utf-16"),
        ("sep=;\r\n" + BRAZILIAN + ";\r\n\r\n").encode("utf-8-sig"),
        BRAZILIAN.replace("\r\n", ";;\r\n").encode(),
        'Cidade, Valor\nSão Paulo, "1,234.50"\nBelém, -7.25\nNatal,"2,000"'.encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, data):
    text, extracted = read("a.csv", data)
    assert (text, extracted.warning) == (TABLE, None)


def test_title_rows_are_kept_and_do_not_hide_the_delimiter(read):
    text, _ = read("a.csv", f"Vendas, por cidade\r\n\r\n{BRAZILIAN}".encode("cp1252"))
    assert text == f'"Vendas, por cidade"\n{TABLE}'


@pytest.mark.parametrize(
    ("table", "text"),
    [
        ("Valor\n1,5\n2,25\n", "Valor\n1.5\n2.25\n"),
        ("IP;n\n192.168.100.200;1\n10.0.0.1;2\n", "192.168.100.200,1\n10.0.0.1,2\n"),
        ("n;price\n1.200;−2,5\n", "1200,-2.5\n"),
        ('n,price\n"1,200",2.5\n', "1200,2.5\n"),
        ("n,kg\n1\xa0200,1.250\n", "1200,1.250\n"),
        ("1,5;2,5\n3,5;4,5\n", "1.5,2.5\n3.5,4.5\n"),
        (
            "CPF;CEP;Data;Preço\n123.456.789-09;01310;1.2.2025;R$ 1.200,00\n",
            "123.456.789-09,01310,1.2.2025,R$ 1200.00\n",
        ),
        ('a,b\n"never closed,1\n2,3\n', 'a,b\n"never closed,1\n2,3\n'),
    ],
)
def test_only_amounts_are_respelled(read, table, text):
    assert read("a.csv", table.encode())[0].endswith(text)


def test_a_number_with_two_readings_is_left_as_written_and_named(read):
    text, extracted = read("a.csv", b"Item;Peso\nA;1.234\n")
    assert text == "Item;Peso\nA;1.234\n"
    assert "1.234 can be read in two ways" in str(extracted.warning)


@pytest.mark.parametrize("name", ["a.HTML", "export.xls"])
def test_html_gives_its_visible_text_and_tables(read, name):
    html = (
        "<html><style>p{}</style><h1>Pre&ccedil;os</h1><script>alert(1)</script><p>Um <b>só</b>\n item"
        "<table><tr><td><p>A</p><td><td>3</table>"
    )
    assert read(name, html.encode("cp1252"))[0] == "Preços\nUm só item\n| A | | 3\n"


def test_a_pdf_has_page_markers_and_names_its_scanned_pages(read):
    text, extracted = read("wrong.docx", pdf("Cláusula 1", None, None, "", "Fim", None))
    assert text.startswith("[Page 1]\nCláusula 1\n\n[Page 2]\n(This page is a picture")
    assert "[Page 5]\nFim\n" in text
    assert str(extracted.warning).endswith("no text to read: 2–3, 6.")


def test_a_pdf_locked_only_against_editing_is_read(read):
    assert read("a.pdf", locked_pdf(""))[0] == "[Page 1]\nOpen me\n"


def test_a_pdf_form_gives_what_was_filled_in(read):
    writer, file = pypdf.PdfWriter(clone_from=BytesIO(pdf("Form"))), BytesIO()
    name, text = pypdf.generic.NameObject, pypdf.generic.TextStringObject
    field = {"/Subtype": name("/Widget"), "/FT": name("/Tx"), "/T": text("Nome"), "/V": text("João")}
    writer.add_annotation(0, pypdf.generic.DictionaryObject({name(k): v for k, v in field.items()}))
    writer.write(file)
    assert read("a.pdf", file.getvalue())[0] == "[Page 1]\nForm\nNome: João\n"


def test_word_keeps_headers_lists_and_tables_in_order(read):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Acme"
    document.add_paragraph("Prazo", style="List Number")
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Item"
    table.cell(0, 2).text, table.cell(1, 2).text = "Preço", "10"
    document.add_paragraph("Multa", style="List Number")
    expected = "Header: Acme\n\n1. Prazo\n\n| Item |  | Preço |\n|  |  | 10 |\n\n2. Multa\n"
    assert read("a.docx", saved(document))[0] == expected


def test_word_reads_tracked_changes_as_accepted_and_keeps_footnotes(read):
    body = (
        f"<w:sdt><w:sdtContent><w:p>{run('Pay ')}<w:del><w:r><w:delText>10</w:delText></w:r></w:del>"
        f"<w:ins>{run('20')}</w:ins><w:r><w:footnoteReference w:id='2'/></w:r></w:p></w:sdtContent></w:sdt>"
    )
    notes = f"<w:footnote w:id='2'><w:p>{run('Before tax')}</w:p></w:footnote>"
    assert read("a.docx", word(body, footnotes=notes))[0] == "Pay 20[^1]\n\n[^1]: Before tax\n"


def test_word_clauses_have_the_numbers_that_people_cite(read):
    levels = "".join(
        f"<w:lvl w:ilvl='{depth}'><w:numFmt w:val='{style}'/><w:lvlText w:val='{label}'/></w:lvl>"
        for depth, (style, label) in enumerate(
            [("upperRoman", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")]
        )
    )
    numbering = (
        f"<w:abstractNum w:abstractNumId='0'>{levels}</w:abstractNum>"
        "<w:num w:numId='1'><w:abstractNumId w:val='0'/></w:num>"
    )
    body = "".join(
        f"<w:p><w:pPr><w:numPr><w:ilvl w:val='{depth}'/><w:numId w:val='1'/></w:numPr></w:pPr>"
        f"{run('x')}</w:p>"
        for depth in (0, 1, 1, 2, 2, 0, 1)
    )
    labels = read("a.docx", word(body, numbering=numbering))[0].split()[::2]
    assert labels == ["I.", "I.1", "I.2", "(a)", "(b)", "II.", "II.1"]


def test_excel_gives_every_sheet_with_values_as_people_mean_them(read):
    row = [date(2025, 1, 31), datetime(2025, 1, 31, 9, 30), timedelta(hours=30), 0.075, 0.1 + 0.2, 1310, True]
    book = workbook(Março=[row], Rates=[[], [None, "a,b", 1]])
    book["Março"]["D1"].number_format, book["Março"]["F1"].number_format = "0%", "00000"
    book["Rates"].sheet_state = "hidden"
    text, extracted = read("a.XLSX", saved(book))
    assert text == (
        "[Sheet: Março]\n2025-01-31,2025-01-31 09:30:00,30:00:00,7.5%,0.3,01310,TRUE\n\n"
        '[Sheet: Rates (hidden)]\n"a,b",1\n'
    )
    assert extracted.warning is None


def test_a_formula_gives_its_saved_value_or_else_itself_and_a_wrong_size_hides_nothing(read):
    parts = unzipped(saved(workbook(S=[[2, "=A1*3"], [4, "=A2*3"]])))
    sheet = parts["xl/worksheets/sheet1.xml"].replace(b'ref="A1:B2"', b'ref="A1"')
    parts["xl/worksheets/sheet1.xml"] = sheet.replace(b"<v></v>", b"<v>6</v>", 1)
    text, extracted = read("a.xlsx", zipped(parts))
    assert text == "[Sheet: S]\n2,6\n4,=A2*3\n"
    assert "formulas with no saved value" in str(extracted.warning)


REFUSALS = {
    "scan.pdf": (lambda: pdf(None, None), "is scanned"),
    "locked.pdf": (lambda: locked_pdf("secret"), "is encrypted"),
    "locked.xlsx": (lambda: OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
    "cut.pdf": (lambda: pdf("Text")[:100], "is damaged"),
    "cut.docx": (lambda: word("")[:100], "is damaged"),
    "broken.docx": (lambda: word("<w:p>"), "is damaged"),
    "nothing.txt": (lambda: b"", "is empty"),
    "blank.csv": (lambda: b" \r\n;;\r\n", "is empty"),
    "blank.pdf": (lambda: pdf(""), "is empty"),
    "blank.xlsx": (lambda: saved(workbook(S=[])), "is empty"),
    "old.doc": (lambda: OLD_OFFICE, "is in an unsupported format"),
    "photo.png": (lambda: b"\x89PNG\r\n", "is in an unsupported format"),
    "binary.txt": (lambda: bytes(range(256)) * 9, "is in an unsupported format"),
    "zeros.txt": (lambda: b"\x7fELF" + b"\x01\0\0\0\0\0\x02" * 99, "is in an unsupported format"),
    "slides.pptx": (lambda: zipped({"ppt/slide.xml": ""}), "is in an unsupported format"),
    "huge.txt": (lambda: bytes(limits.MAX_FILE_BYTES + 1), "is too large: the limit is 50 MB"),
    "long.pdf": (lambda: pdf(*[""] * 2001), "is too large: it has 2001 pages"),
    "bomb.docx": (zip_bomb, "is too large once unpacked"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_names_the_file_and_the_cause(read, tmp_path, name):
    build, cause = REFUSALS[name]
    with pytest.raises(Problem, match=f"^{name} {cause}"):
        read(name, build())
    assert not (tmp_path / "text").exists()


@pytest.mark.parametrize(
    ("limit", "most", "cause"),
    [("MAX_SECONDS", 0.001, "too slow"), ("MAX_MEMORY_BYTES", 100 * 2**20, "too large once unpacked")],
)
def test_parsing_is_capped_in_time_and_memory(read, monkeypatch, limit, most, cause):
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(Problem, match=cause):
        read("a.docx", word("<w:p/>" * 2_000_000))


def test_one_far_cell_does_not_blow_a_small_sheet_up(read):
    book = workbook(S=[[number] for number in range(1, 5001)])
    book["S"]["XFD1"] = "far"
    assert read("a.xlsx", saved(book))[1].characters < 60_000


def test_a_fault_of_the_server_is_logged_and_not_blamed_on_the_file(tmp_path, caplog):
    (tmp_path / "upload").write_bytes(b"Text.")
    with pytest.raises(Problem, match=r"a\.txt could not be read, because of a fault on the server"):
        extract_as("missing_reader", tmp_path / "upload", "a.txt", tmp_path / "text", 30)
    assert "ModuleNotFoundError" in caplog.text
