import pytest

from runs.tools.documents import extract


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def read(tmp_path):
    """Extracts a file, and gives its text with what was learnt of it."""

    def read(name, data):
        source, target = tmp_path / "upload", tmp_path / "text"
        source.write_bytes(data)
        extracted = extract(source, name, target)
        text = target.read_bytes().decode()
        assert extracted.characters == len(text)
        return text, extracted

    return read
