import re

import pytest

from runs.tools.contract import Source
from tests.tools.samples import opened

pytestmark = pytest.mark.anyio

TEXTS = {
    "Contrato.pdf": "[Page 1]\nPrazo de um ano.\n\n[Page 2]\nA multa por RESCISÃO é de três aluguéis.\n",
    "vendas.xlsx": "[Sheet: Março]\nSão Paulo,1234.50\n",
    "notes.txt": "A multa de trânsito. Payments are late. 東京都の人口\n",
}


@pytest.fixture
async def tools(tmp_path):
    async with opened(tmp_path, "files", "subagents", texts=TEXTS) as tools:
        yield tools


async def test_the_file_tools_are_free_and_list_everything(tools):
    assert {name: tool.free for name, tool in tools.items()} == dict.fromkeys(
        ["list_files", "read_file", "search_files", "write_file"], True
    )
    await tools["write_file"].run({"path": "a.md", "content": "olá"})
    lines = (await tools["list_files"].run({})).text.splitlines()
    assert [line.split()[0] for line in lines] == [*TEXTS, "a.md"]


async def test_a_short_file_is_read_whole_with_its_pages_as_sources(tools):
    result = await tools["read_file"].run({"path": "contrato.PDF"})
    assert result.text == TEXTS["Contrato.pdf"]
    assert result.sources == (
        Source("file", "Contrato.pdf", "page 1"),
        Source("file", "Contrato.pdf", "page 2"),
    )


@pytest.mark.parametrize("line", ["ação 😀 %d\r\n", "no line ends é %d "])
async def test_paging_gives_every_character_once(tmp_path, line):
    text = "".join(line % number for number in range(20_000))
    async with opened(tmp_path, "files", texts={"a.txt": text}, page_chars=7001) as tools:
        parts, offset = [], 0
        while offset is not None:
            result = await tools["read_file"].run({"path": "a.txt", "offset": offset})
            more = re.search(r"\n\[\d+ more characters. Read on with offset=(\d+)\]$", result.text)
            parts.append(result.text[: more.start()] if more else result.text)
            offset = more and int(more[1])
    assert "".join(parts) == text
    assert max(map(len, parts)) <= 7001


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"path": "other.txt"}, "Files: Contrato.pdf, vendas.xlsx"),
        ({"path": "notes.txt", "offset": 999}, "ends at offset 47"),
        ({"path": "notes.txt", "offset": -1}, "offset"),
    ],
)
async def test_a_bad_read_says_why(tools, arguments, cause):
    result = await tools["read_file"].run(arguments)
    assert (result.failed, result.sources) == (True, ())
    assert cause in result.text


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("MULTA rescisao", Source("file", "Contrato.pdf", "page 2")),
        ('"multa" AND (rescisão* NEAR: -"', Source("file", "Contrato.pdf", "page 2")),
        ("sao", Source("file", "vendas.xlsx", "sheet Março")),
        ("1.234,50", Source("file", "vendas.xlsx", "sheet Março")),
        ("payment", Source("file", "notes.txt")),
        ("人口", Source("file", "notes.txt")),
    ],
)
async def test_search_ranks_the_right_passage_first(tools, query, best):
    assert (await tools["search_files"].run({"query": query})).sources[0] == best


async def test_a_hit_deep_in_a_large_file_gives_the_offset_to_read_from(tmp_path):
    pages = [f"[Page {n}]\n" + "Condições gerais e obrigações.\n" * 80 for n in range(1, 301)]
    pages[250] += "O foro é Curitiba.\n"
    async with opened(tmp_path, "files", texts={"a.pdf": "".join(pages)}, page_chars=900) as tools:
        found = await tools["search_files"].run({"query": "curitiba"})
        offset = re.match(r"\[a.pdf, page 251, offset=(\d+)\]", found.text)[1]
        read = await tools["read_file"].run({"path": "a.pdf", "offset": offset})
    assert read.text.startswith("[In page 251]")
    assert "O foro é Curitiba." in read.text


async def test_a_written_file_is_read_and_found_as_it_is_now_and_is_no_source(tools):
    for content in ("zebra", "okapi"):
        await tools["write_file"].run({"path": "a.md", "content": content})
        found = await tools["search_files"].run({"query": "zebra okapi"})
        assert (found.text, found.sources) == (f"[a.md, offset=0]\n{content}", ())
        assert (await tools["read_file"].run({"path": "a.md"})).text == content


async def test_a_search_with_no_words_or_no_hits_says_so(tools):
    assert (await tools["search_files"].run({"query": " * "})).failed
    assert (await tools["search_files"].run({"query": "zebra"})).text.startswith("No passage matches")
