import asyncio
import os
import subprocess

import pytest

from runs.tools import python
from runs.tools.contract import Source
from tests.tools.samples import opened

pytestmark = pytest.mark.anyio


@pytest.fixture
async def run(tmp_path):
    async with opened(tmp_path, "python", texts={"Preços.csv": "item,price\na,0.10\nb,0.20\n"}) as tools:
        assert not tools["run_python"].repeatable
        yield lambda code: tools["run_python"].run({"code": code})


async def test_code_reads_documents_and_writes_to_the_workspace(run, tmp_path):
    result = await run(
        "import csv, os, pathlib\nfrom decimal import Decimal\n"
        "total = sum(Decimal(row['price']) for row in csv.DictReader(open('precos.csv')))\n"
        "with open('out.csv', 'w') as file:\n    csv.writer(file).writerow(['total', total])\n"
        "print(os.listdir('.'), len(list(pathlib.Path('.').glob('out*')))); 'é'; total"
    )
    assert result.text == "['Preços.csv', 'out.csv'] 1\n0.30\nSaved out.csv (12 bytes)."
    assert result.sources == (Source("file", "Preços.csv"),)
    await run("import os\nos.makedirs('a', exist_ok=True)\nopen('out.csv', 'a').write('more')")
    assert (tmp_path / "run/written/out.csv").read_bytes() == b"total,0.30\r\nmore"


async def test_an_error_keeps_the_output_and_saves_no_half_file(run, tmp_path):
    result = await run("open('a.txt', 'w').write('half')\nprint('so far')\n1 / 0")
    assert result.failed
    assert result.text.startswith("so far\nTraceback")
    assert result.text.endswith("ZeroDivisionError: division by zero\nNo file was saved.")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("open('{folder}/attachment-0').read()", "FileNotFoundError"),
        ("import os\nos.listdir('{folder}')", "FileNotFoundError"),
        ("open('PREÇOS.csv', 'w')", "is an attachment"),
        ("import os\nos.environ['PATH']", "Error"),
        ("import socket", "ModuleNotFoundError"),
        ("def broken(:", "SyntaxError"),
        ("'x' * 10**9", "MemoryError"),
        ("'x' * 10**6", "Print less"),
        ("while True: print('x' * 1000)", "Print less"),
        ("f = open('a', 'w')\nwhile True: f.write('x' * 10**6)", "20 MB at most"),
    ],
)
async def test_code_reaches_nothing_else_and_is_bounded(run, tmp_path, code, error):
    result = await run(code.format(folder=tmp_path))
    assert result.failed
    assert error in result.text
    assert len(result.text) < python.MAX_OUTPUT_CHARS + 5000


@pytest.mark.parametrize("code", ["while True: pass", "import time\nwhile True: time.sleep(1)"])
async def test_endless_code_is_stopped(run, monkeypatch, code):
    monkeypatch.setattr(python, "MAX_SECONDS", 0.1)
    assert (await run(code)).text == "TimeoutError: the code ran for more than 0.1 seconds."


async def test_cancelling_ends_the_interpreter(run):
    async def until_running(expected):
        command = ["pgrep", "-P", str(os.getpid()), "monty"]
        while bool(subprocess.run(command, capture_output=True).stdout) != expected:
            await asyncio.sleep(0.02)

    async with asyncio.timeout(20):
        call = asyncio.create_task(run("while True: pass"))
        await until_running(True)
        call.cancel()
        await until_running(False)
    assert call.cancelled()
